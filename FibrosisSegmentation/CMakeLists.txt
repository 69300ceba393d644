#-----------------------------------------------------------------------------
set(MODULE_NAME FibrosisSegmentation)

#-----------------------------------------------------------------------------
set(MODULE_PYTHON_SCRIPTS
  FibrosisSegmentation.py
  FibrosisSegmentationLib/__init__.py
  FibrosisSegmentationLib/commands.py
  FibrosisSegmentationLib/evaluation/__init__.py
  FibrosisSegmentationLib/evaluation/agreement.py
  FibrosisSegmentationLib/evaluation/structures.py
  FibrosisSegmentationLib/imaging/__init__.py
  FibrosisSegmentationLib/imaging/alignment.py
  FibrosisSegmentationLib/imaging/aorta.py
  FibrosisSegmentationLib/imaging/checks.py
  FibrosisSegmentationLib/imaging/coil.py
  FibrosisSegmentationLib/imaging/filters.py
  FibrosisSegmentationLib/imaging/placement.py
  FibrosisSegmentationLib/imaging/scan.py
  FibrosisSegmentationLib/io/__init__.py
  FibrosisSegmentationLib/io/repeatability.py
  FibrosisSegmentationLib/io/segment_files.py
  FibrosisSegmentationLib/io/training_cases.py
  FibrosisSegmentationLib/jobs.py
  FibrosisSegmentationLib/logic.py
  FibrosisSegmentationLib/report/__init__.py
  FibrosisSegmentationLib/report/methods.py
  FibrosisSegmentationLib/report/pictures.py
  FibrosisSegmentationLib/report/quantities.py
  FibrosisSegmentationLib/report/sections.py
  FibrosisSegmentationLib/scar/__init__.py
  FibrosisSegmentationLib/scar/analysis.py
  FibrosisSegmentationLib/scar/burden.py
  FibrosisSegmentationLib/scar/change.py
  FibrosisSegmentationLib/scar/corrections.py
  FibrosisSegmentationLib/scar/detection.py
  FibrosisSegmentationLib/scar/exclusion.py
  FibrosisSegmentationLib/scar/figures.py
  FibrosisSegmentationLib/scar/fk_means.py
  FibrosisSegmentationLib/scar/methods.py
  FibrosisSegmentationLib/scar/projection.py
  FibrosisSegmentationLib/scar/restoration.py
  FibrosisSegmentationLib/scar/shared_wall.py
  FibrosisSegmentationLib/scar/wall_peak.py
  FibrosisSegmentationLib/scene/__init__.py
  FibrosisSegmentationLib/scene/cautions.py
  FibrosisSegmentationLib/scene/display.py
  FibrosisSegmentationLib/scene/nodes.py
  FibrosisSegmentationLib/scene/results.py
  FibrosisSegmentationLib/scene/stored.py
  FibrosisSegmentationLib/scene/workspace.py
  FibrosisSegmentationLib/settings.py
  FibrosisSegmentationLib/synthetic.py
  FibrosisSegmentationLib/ui/__init__.py
  FibrosisSegmentationLib/ui/comparison.py
  FibrosisSegmentationLib/ui/network.py
  FibrosisSegmentationLib/ui/panel.py
  FibrosisSegmentationLib/unet/__init__.py
  FibrosisSegmentationLib/unet/cavity.py
  FibrosisSegmentationLib/unet/cavity_training.py
  FibrosisSegmentationLib/unet/clipping.py
  FibrosisSegmentationLib/unet/examples.py
  FibrosisSegmentationLib/unet/network.py
  FibrosisSegmentationLib/unet/prediction.py
  FibrosisSegmentationLib/unet/tasks.py
  FibrosisSegmentationLib/unet/training.py
  FibrosisSegmentationLib/wall/__init__.py
  FibrosisSegmentationLib/wall/annulus.py
  FibrosisSegmentationLib/wall/smoothing.py
  FibrosisSegmentationLib/wall/sphericity.py
  FibrosisSegmentationLib/wall/voxels.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/FibrosisSegmentation.png
  Resources/UI/FibrosisSegmentation.ui
  )

#-----------------------------------------------------------------------------
slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

#-----------------------------------------------------------------------------
if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
