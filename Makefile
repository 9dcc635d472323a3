# The everyday commands. CMake does the building.
#
#   make demo          build, then compile, verify and time a small CNN
#   make build         build into build/
#   make test          run every suite, the long ones as seeded samples
#   make test-full     run every suite in full
#   make check-quick   run the unit and pass tests, which need no Python packages
#   make check-SUITE   run one of unit, passes, numerical and models; FILTER=text picks tests by name
#   make bench         compare with ONNX Runtime; ARGS=--help lists the options
#   make lint          run clang-format, clang-tidy, ruff and mypy
#   make format        reformat the C, C++ and Python
#
# Each installs the Debian packages that it lacks, unless SETUP=no. Python packages go into .venv, unless
# PYTHON names an interpreter that has those of requirements.txt.

BUILD ?= build
SETUP ?= yes
VENV_PYTHON := .venv/bin/python
PYTHON ?= $(VENV_PYTHON)

TENON := $(BUILD)/bin/tenon
DEMO := $(BUILD)/demo
SUITES := tests/run_suites.py --build $(BUILD) $(if $(FILTER),--filter '$(FILTER)')
C_FILES = $(shell find include src tools tests examples -name '*.[ch]' -o -name '*.[ch]pp')

install = $(if $(filter no,$(SETUP)),,@scripts/install-packages.sh $(1))
python_packages = $(if $(filter $(VENV_PYTHON),$(PYTHON)),.venv/$(1).installed)

.NOTPARALLEL:
.PHONY: build demo test test-full check-quick check-unit check-passes check-numerical check-models bench \
        lint format build-packages lint-packages

build: build-packages
	@test -f $(BUILD)/build.ninja || cmake --preset default -B $(BUILD)
	cmake --build $(BUILD)

demo: build $(call python_packages,requirements)
	$(PYTHON) examples/make_demo_model.py $(DEMO)/cnn.onnx
	$(TENON) compile $(DEMO)/cnn.onnx -o $(DEMO)/cnn.so
	$(TENON) verify $(DEMO)/cnn.so --model $(DEMO)/cnn.onnx
	$(TENON) bench $(DEMO)/cnn.so

test-full: export TENON_TEST_FULL = 1
test test-full: build $(call python_packages,requirements)
	@$(PYTHON) $(SUITES)

check-quick: build
	@python3 $(SUITES) unit passes

check-unit check-passes check-numerical: check-%: build
	@python3 $(SUITES) $*

check-models: build $(call python_packages,requirements)
	@$(PYTHON) $(SUITES) models

bench: build $(call python_packages,requirements)
	@$(PYTHON) -m benchmarks --tenon $(TENON) --model-folder $(BUILD)/benchmarks/models $(ARGS)

# clang-tidy reads the headers that the build generates and precompiles.
lint: build lint-packages $(call python_packages,requirements-lint)
	@clang-format-22 --dry-run -Werror $(C_FILES)
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy
	@$(PYTHON) scripts/run_clang_tidy.py --build $(BUILD) $(filter %.c %.cpp,$(C_FILES))

format: build-packages lint-packages $(call python_packages,requirements-lint)
	@clang-format-22 -i $(C_FILES)
	$(PYTHON) -m ruff check --select I --fix .
	$(PYTHON) -m ruff format .

# CMake looks for the emulator and the cross compiler, so they are installed before it first runs.
build-packages:
	$(call install,scripts/packages-build.txt $(if $(filter x86_64,$(shell uname -m)),scripts/packages-cross.txt))

lint-packages:
	$(call install,scripts/packages-lint.txt)

.venv/%.installed: %.txt requirements.txt
	@test -x .venv/bin/pip || python3 -m venv .venv
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
