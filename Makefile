# The everyday commands. CMake does the building.
#
#   make demo          build, then compile, verify and time a small CNN
#   make build         build into build/
#   make install       install into PREFIX, by default /usr/local
#   make python        build the Python package too, into build/python
#   make java          build the Java library too, into build/share/java
#   make package       write the .deb files, the wheel and the jar into dist/; so do make deb, make wheel and make jar
#   make check-fresh   try those, and a plain checkout, in new Debian 12 roots; ARGS=--help lists the options
#   make check         run every suite, the long ones as seeded samples; so does make test
#   make test-full     run every suite in full
#   make check-quick   run the unit and pass tests, which need no Python packages
#   make check-SUITE   run one of unit, passes, numerical, conformance, models, runtime, python, java, keras, kit,
#                      plugins, packaging and docs
#                      These take FILTER=text, SHARD=I/N, JOBS=N, FULL=1, SEED=N, LIST=1 and JUNIT=file.
#   make check-load    run one model a million times from eight threads, and check its bits and its memory
#   make test-real-models   fetch models from Hugging Face into REAL_MODELS, and check them against ONNX Runtime
#   make fuzz-parsers       fuzz each reader of files for SECONDS=900; FILTER=text chooses among them
#   make operators-doc      rewrite docs/operators.md from the last full run of the conformance suite
#   make bench         compare with ONNX Runtime and OpenVINO; ARGS=--help lists the options
#                      Without ARGS it goes on to the next two.
#   make bench-python       time a call from Python
#   make bench-torch        compare torch.compile with Tenon and with Inductor
#   make bench-dynamic      time builds with dynamic shapes against static ones
#   make bench-large        measure the memory that compiling 3 GB of weights takes
#   make bench-scale        compare what compiling graphs of 5,000 and 50,000 nodes costs
#   make bench-kit          time the test kit's comparison against a copy
#   make bench-hpvm         time the HPVM-C programs against OpenMP. Without ARGS it goes on to the next.
#   make bench-dnn          time the DNNs in HPVM-C against their ONNX forms
#   make dnn-benchmarks     build HPVM's ten DNNs, in two versions each, into build/dnn
#   make check-dnn          generate, compile, run and validate them from all three front ends
#                      These two take NAME=network, and WEIGHTS=folder for HPVM's trained weights.
#   make check-lenet        train LeNet on Fashion-MNIST, and check its accuracy in HPVM-C and on the NVDLA
#   make gpu-bundle         write build/gpu-bundle, which checks and times the GPU targets on another machine
#   make gpu-spills         build the benchmark models for both GPU targets, and fail if a kernel spills registers
#   make lint          run the layering check, clang-format, clang-tidy, ruff and mypy
#   make format        reformat the C, C++, Java and Python
#
# Each installs the Debian packages that it lacks, unless SETUP=no. Python packages go into .venv, unless
# PYTHON names an interpreter that has those of requirements-test.txt. EXPORT_PYTHON does the same for
# requirements-export.txt.

BUILD ?= build
SETUP ?= yes
PREFIX ?= /usr/local
VENV_PYTHON := .venv/bin/python
PYTHON ?= $(VENV_PYTHON)
REAL_MODELS ?= $(BUILD)/real-models
EXPORT_PYTHON ?= $(VENV_PYTHON)
DIST ?= dist
COMPRESSION ?= xz
MAINTAINER ?= $(shell scripts/maintainer.sh)
FUZZ_BUILD ?= build-fuzz
CORPUS ?= $(FUZZ_BUILD)/corpus
# Not from the environment, where these are common names.
NAME :=
WEIGHTS :=
SECONDS := 900

TENON := $(BUILD)/bin/tenon
DEMO := $(BUILD)/demo
FASHION := $(BUILD)/dnn/fashion
QUICK_CHECKS := check-quick check-unit check-passes check-numerical
PACKAGE_CHECKS := check check-models check-runtime check-python check-java check-keras check-kit check-plugins check-packaging check-docs
PYTHON_CHECKS := check-conformance $(PACKAGE_CHECKS)
# The lit tests hold wrong programs, and expect their line numbers. Samples are frozen.
C_FILES = $(filter-out tests/passes/% tests/compatibility/samples/%,$(shell find benchmarks bindings include src tools tests examples -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu'))
JAVA_FILES = $(shell find bindings tests -name '*.java')

install = $(if $(filter no,$(SETUP)),,@scripts/install-packages.sh $(1))
python_packages = $(if $(filter $(VENV_PYTHON),$(PYTHON)),.venv/$(1).installed)
dnn_options = --tenon $(TENON) $(if $(WEIGHTS),--weights '$(WEIGHTS)') $(NAME)
with_package = PYTHONPATH=$(BUILD)/python $(PYTHON)

.NOTPARALLEL:
.PHONY: build configure install demo test test-full $(QUICK_CHECKS) $(PYTHON_CHECKS) check-load test-real-models real-models \
        fuzz-parsers operators-doc bench bench-dynamic bench-kit bench-large bench-scale bench-python bench-torch gpu-bundle gpu-spills \
        bench-hpvm openmp-packages dnn-benchmarks check-dnn check-lenet bench-dnn \
        lint format java java-packages python configure-python wheel deb jar package check-fresh \
        build-packages lint-packages python-packages test-packages kit-packages deb-packages

build: configure
	cmake --build $(BUILD)

configure: build-packages
	@test -f $(BUILD)/build.ninja || cmake --preset default -B $(BUILD)

java: java-packages configure
	@cmake -B $(BUILD) --log-level=WARNING >/dev/null
	cmake --build $(BUILD)

python: configure-python
	cmake --build $(BUILD)

configure-python: configure python-packages $(call python_packages,requirements)
	@cmake -B $(BUILD) --log-level=WARNING -DTENON_REQUIRE_PYTHON=ON \
	  -DTENON_PYTHON="$$($(PYTHON) -c 'import sys; print(sys.executable)')" >/dev/null

wheel: build-packages python-packages $(call python_packages,requirements)
	$(PYTHON) -m pip wheel . --no-deps --no-build-isolation --disable-pip-version-check --wheel-dir '$(DIST)' \
	  --config-settings wheel.tags=$$($(PYTHON) scripts/wheel_tag.py)

# The files have another prefix than those of build/, and so a build folder of their own.
deb: export TENON_MAINTAINER = $(MAINTAINER)
deb: build-packages deb-packages
	cmake --preset debian --log-level=WARNING -DTENON_DEBIAN_MAINTAINER="$$TENON_MAINTAINER"
	cmake --build build-deb --target tenon_installed
	@rm -rf build-deb/packages
	umask 022 && cpack --config build-deb/CPackConfig.cmake -B build-deb/packages -D CPACK_DEBIAN_COMPRESSION_TYPE=$(COMPRESSION)
	mkdir -p '$(DIST)' && mv build-deb/packages/*.deb '$(DIST)'

jar: java-packages configure
	@cmake -B $(BUILD) --log-level=WARNING >/dev/null
	cmake --build $(BUILD) --target tenon_java
	@cmake --install $(BUILD) --component java --prefix $(BUILD)/jar >/dev/null
	mkdir -p '$(DIST)' && mv $(BUILD)/jar/share/maven-repo/tenon/tenon/*/*.jar $(BUILD)/jar/share/maven-repo/tenon/tenon/*/*.pom '$(DIST)'

# The jar comes first, since it installs the JDK with which the others carry it too.
package: jar deb wheel

check-fresh: $(if $(ARGS),,package) $(call python_packages,requirements)
	$(call install,scripts/packages-fresh.txt)
	$(PYTHON) -m scripts.check_fresh --dist '$(DIST)' $(ARGS)

install: build
	cmake --install $(BUILD) --prefix '$(PREFIX)'

demo: build $(call python_packages,requirements)
	$(PYTHON) examples/make_demo_model.py $(DEMO)/cnn.onnx
	$(TENON) compile $(DEMO)/cnn.onnx -o $(DEMO)/cnn.so
	$(TENON) verify $(DEMO)/cnn.so --model $(DEMO)/cnn.onnx
	$(TENON) bench $(DEMO)/cnn.so

# A CMake target takes no arguments, so its settings go through the environment.
export TENON_PYTHON = $(PYTHON)
export TENON_CHECK_FILTER ?= $(value FILTER)
export TENON_CHECK_SHARD ?= $(SHARD)
export TENON_CHECK_JOBS ?= $(JOBS)
export TENON_CHECK_LIST ?= $(LIST)
export TENON_CHECK_JUNIT ?= $(JUNIT)
export TENON_TEST_FULL ?= $(FULL)
export TENON_TEST_SEED ?= $(SEED)

test-full: export TENON_TEST_FULL = 1
test test-full: check

$(PYTHON_CHECKS): $(call python_packages,requirements)
# Before CMake runs again, which then finds them.
check check-kit: kit-packages
check check-java check-plugins check-docs: java-packages
$(PACKAGE_CHECKS): $(call python_packages,requirements-test) configure-python
check check-models check-kit: test-packages
$(QUICK_CHECKS) $(PYTHON_CHECKS): configure
	@cmake --build $(BUILD) --target $@

check-load: configure $(call python_packages,requirements)
	@cmake --build $(BUILD) --target tenon stress-plain
	@TENON=$(TENON) TENON_TEST_FULL=1 $(PYTHON) -m pytest --quiet --capture=no -p no:cacheprovider tests/runtime/test_long_run.py

fuzz-parsers: build-packages
	@test -f $(FUZZ_BUILD)/build.ninja || cmake --preset default -B $(FUZZ_BUILD) -DTENON_FUZZ_PARSERS=ON
	cmake --build $(FUZZ_BUILD) --target fuzz-parser
	@python3 tests/fuzz_parsers.py --program $(FUZZ_BUILD)/bin/fuzz-parser --corpus '$(CORPUS)' \
	  --seconds '$(SECONDS)' --filter '$(FILTER)'

operators-doc: build $(call python_packages,requirements)
	$(PYTHON) tests/conformance/operators_page.py --tenon $(TENON) --results $(BUILD)/conformance.json

real-models: $(if $(filter $(VENV_PYTHON),$(EXPORT_PYTHON)),.venv/requirements-export.installed)
	$(EXPORT_PYTHON) scripts/fetch_real_models.py $(REAL_MODELS)

test-real-models: build real-models $(call python_packages,requirements)
	TENON=$(TENON) TENON_REAL_MODELS=$(REAL_MODELS) $(PYTHON) -m pytest -k '$(FILTER)' tests/real_models

bench: build $(call python_packages,requirements) $(call python_packages,requirements-bench)
	@$(PYTHON) -m benchmarks --tenon $(TENON) --model-folder $(BUILD)/benchmarks/models $(ARGS)
	$(if $(ARGS),,@$(MAKE) --no-print-directory bench-python bench-torch ARGS='$(TORCH_ARGS)')

bench-python: python
	@$(with_package) -m benchmarks.python_calls

bench-torch: python $(call python_packages,requirements-test)
	@$(with_package) -m benchmarks.pytorch $(ARGS)

bench-dynamic: build real-models $(call python_packages,requirements)
	@$(PYTHON) -m benchmarks.dynamic_shapes --tenon $(TENON) --model-folder $(BUILD)/benchmarks/models \
	  --minilm $(REAL_MODELS)/minilm.onnx $(ARGS)

bench-large: build $(call python_packages,requirements)
	@$(PYTHON) -m benchmarks.large_model --tenon $(TENON) --folder $(BUILD) $(ARGS)

bench-scale: build $(call python_packages,requirements)
	@$(PYTHON) -m benchmarks.scale --tenon $(TENON) --folder $(BUILD) $(ARGS)

bench-kit: configure
	@cmake --build $(BUILD) --target compare-speed
	@$(BUILD)/bin/compare-speed $(ARGS)

bench-hpvm: build openmp-packages $(call python_packages,requirements) $(call python_packages,requirements-test)
	@$(PYTHON) -m benchmarks.hpvm_programs --tenon $(TENON) $(ARGS)
	$(if $(ARGS),,@$(MAKE) --no-print-directory bench-dnn)

bench-dnn: build $(call python_packages,requirements-test)
	@$(PYTHON) -m benchmarks.dnn.bench --tenon $(TENON) $(NAME) $(ARGS)

dnn-benchmarks: build $(call python_packages,requirements-test)
	@$(PYTHON) -m benchmarks.dnn.build --output $(BUILD)/dnn $(dnn_options)

check-dnn: python $(call python_packages,requirements-test)
	@$(with_package) -m benchmarks.dnn.check $(dnn_options)

check-lenet: python $(FASHION)/lenet_mnist/test_labels.bin
	@$(with_package) -m benchmarks.dnn.check_trained --tenon $(TENON) --weights $(FASHION)

$(FASHION)/lenet_mnist/test_labels.bin: benchmarks/dnn/train.py benchmarks/dnn/networks.py \
        | test-packages $(call python_packages,requirements-test)
	@$(PYTHON) -m benchmarks.dnn.train --output $(FASHION)

gpu-bundle: build $(call python_packages,requirements)
	@$(PYTHON) -m benchmarks.gpu.bundle --build $(BUILD) --output $(BUILD)/gpu-bundle $(ARGS)

gpu-spills: build $(call python_packages,requirements)
	@$(PYTHON) -m benchmarks.gpu.spills --tenon $(TENON) --model-folder $(BUILD)/benchmarks/models $(ARGS)

# clang-tidy reads the headers that the build generates and precompiles.
lint: kit-packages java-packages python lint-packages $(call python_packages,requirements-lint) $(call python_packages,requirements-test)
	$(PYTHON) scripts/check_layers.py
	@clang-format-22 --dry-run -Werror $(C_FILES) $(JAVA_FILES)
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy
	@cmake --build $(BUILD) --target tidy_scope
	@$(PYTHON) scripts/run_clang_tidy.py --build $(BUILD) $(filter-out tests/lint/planted/%,$(filter %.c %.cpp,$(C_FILES)))

format: build-packages lint-packages $(call python_packages,requirements-lint)
	@clang-format-22 -i $(C_FILES) $(JAVA_FILES)
	$(PYTHON) -m ruff check --select I --fix .
	$(PYTHON) -m ruff format .

# CMake looks for the emulator and the cross compiler, so they are installed before it first runs.
build-packages:
	$(call install,scripts/packages-build.txt $(if $(filter x86_64,$(shell uname -m)),scripts/packages-cross.txt))

test-packages:
	$(call install,scripts/packages-test.txt)

deb-packages:
	$(call install,scripts/packages-deb.txt)

kit-packages:
	$(call install,scripts/packages-kit.txt)

java-packages:
	$(if $(shell command -v javac),,$(call install,scripts/packages-java.txt))

python-packages:
	$(call install,scripts/packages-python.txt)

openmp-packages: build-packages
	$(if $(wildcard /usr/lib/*/libomp.so.5),,$(call install,scripts/packages-openmp.txt))

lint-packages:
	$(call install,scripts/packages-lint.txt)

.venv/requirements-export.installed: requirements-test.txt

# Without its dependencies, one of which reports usage to an outside host.
.venv/requirements-bench.installed: requirements-bench.txt .venv/requirements.installed
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps --requirement $<
	@touch $@

.venv/%.installed: %.txt requirements.txt | build-packages
	@test -x .venv/bin/pip || python3 -m venv .venv
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
