cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(CardiacEPSuite)

#-----------------------------------------------------------------------------
# Extension meta-information. The three addresses are the publisher's to fill in: see docs/publishing.md.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_CATEGORY "Cardiac")
set(EXTENSION_CONTRIBUTORS "The CardiacEPSuite contributors")
set(EXTENSION_DESCRIPTION "Cardiac electrophysiology in one scene: activation maps from catheter points, left-atrial fibrosis from LGE-MRI, appendage occlusion planning, the atrial ECG, and validated studies of ablation outcome. For research, not for clinical use.")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE ${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt)
set(EXTENSION_README_FILE ${CMAKE_CURRENT_SOURCE_DIR}/README.md)

#-----------------------------------------------------------------------------
# Extension dependencies
find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

#-----------------------------------------------------------------------------
# Extension modules
add_subdirectory(CardiacEPSuite)
add_subdirectory(LATInterpolation)
add_subdirectory(FibrosisSegmentation)
add_subdirectory(LAAOPlanner)
add_subdirectory(ECGInverse)
add_subdirectory(AblationPredictor)
## NEXT_MODULE

install(FILES ${EXTENSION_LICENSE_FILE} DESTINATION ${Slicer_INSTALL_SHARE_DIR}/${PROJECT_NAME} COMPONENT RuntimeLibraries)

#-----------------------------------------------------------------------------
include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
