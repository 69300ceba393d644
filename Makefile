PYTHON ?= python3
# A CPU build is enough. To choose one: make test TORCH="torch --index-url <PyTorch's CPU index>"
TORCH ?= torch==2.13.0
BIN := .venv/bin
REQUIREMENTS := pyproject.toml requirements-headless.txt CardiacEPSuite/CardiacEPCore/requirements.txt
# Qt for the panels; Mesa's EGL, which draws Slicer's views without a display.
SYSTEM_PACKAGES := libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0 libxkbcommon0 libdbus-1-3 libfontconfig1 libglib2.0-0 fonts-dejavu-core

# For test-desktop: the folders that Slicer loads the modules from, and where its pictures and report go.
MODULES ?= $(patsubst %/CMakeLists.txt,%,$(wildcard */CMakeLists.txt))
SCREENSHOTS ?= screenshots

# Tests start many interpreters, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-desktop test-slicer-5.10 bench cmake pictures system-packages

demo: .venv/installed
	$(BIN)/cardiac-ep demo --out demo

test: system-packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

test-desktop:
	@test -n "$(SLICER)" || { echo "Name Slicer's launcher: make test-desktop SLICER=/path/to/Slicer"; exit 2; }
	rm -f "$(SCREENSHOTS)/report.txt"
	SCREENSHOTS="$(abspath $(SCREENSHOTS))" "$(SLICER)" --no-splash --testing \
		--python-script "$(CURDIR)/Testing/application/run.py" \
		--additional-module-paths $(foreach folder,$(MODULES),"$(abspath $(folder))"); \
		status=$$?; cat "$(SCREENSHOTS)/report.txt" && exit $$status

test-slicer-5.10:
	python3.12 -m venv .venv-5.10
	.venv-5.10/bin/pip install --quiet --constraint Testing/slicer-5.10.txt --editable ".[dev]"
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv-5.10/bin/pytest -q -n 2 --dist loadfile

bench: .venv/installed-dev
	$(BIN)/python Testing/benchmarks/run.py $(TOPICS)

cmake:
	$(PYTHON) tools/cmake_lists.py

pictures: system-packages test-desktop
	$(BIN)/python tools/icons.py
	cp $(patsubst docs/images/%,"$(SCREENSHOTS)/%",$(wildcard docs/images/*.png)) docs/images

.venv/installed: $(REQUIREMENTS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable ".[all,dev]"
	touch $@

system-packages: .venv/installed-dev
	@$(BIN)/python tools/check_display.py 2>/dev/null || { \
		echo "The tests of panels and views need these system packages: $(SYSTEM_PACKAGES)"; \
		test "$$(id -u)" = 0 && apt-get update -qq && apt-get install -y -qq --no-install-recommends $(SYSTEM_PACKAGES); }
