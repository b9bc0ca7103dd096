# A thin front for CMake. docs/contributing.md describes the targets and settings.
BUILD ?= build
PREFIX ?= /usr/local
DEVICE ?= auto
OPTIONAL ?= ON
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
SETUP ?= scripts/setup.sh
DATA ?= /usr/share/datasets/fashion-mnist
export DEPS ?= $(CURDIR)/build/deps

# $(call configure,GROUPS,TESTS): installs what is missing from the groups of scripts/packages.txt, then runs CMake.
define configure
@$(SETUP) build $(if $(filter ON,$(OPTIONAL)),optional) $(1)
@cmake -S . -B "$(BUILD)" -G Ninja -DSINTER_DEPS="$(DEPS)" -DSINTER_OPTIONAL=$(OPTIONAL) -DSINTER_TESTS=$(2) $(CMAKE_FLAGS)
endef
compile = @cmake --build "$(BUILD)" -j $(JOBS)

.PHONY: all run test lint format install package bench clean
.NOTPARALLEL:

all:
	$(call configure,,OFF)
	$(compile)

run: all
	@test -d "$(DATA)" || $(SETUP) data
	"$(BUILD)/sinter" train cnn --data "$(DATA)" --device $(DEVICE)

test:
	$(call configure,test $(if $(filter ON,$(OPTIONAL)),backends),ON)
	$(compile)
	ctest --test-dir "$(BUILD)" -j $(JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)

lint:
	$(call configure,test backends lint clang14,ON)
	@JOBS=$(JOBS) scripts/lint.sh "$(BUILD)"

format:
	@$(SETUP) lint clang14
	@scripts/lint.sh --format

install: all
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package: all
	@$(SETUP) package
	cmake --build "$(BUILD)" --target package package_source

bench: all
	@SETUP="$(SETUP)" bench/run.sh --program "$(BUILD)/bench/sinter-bench" --device $(DEVICE) $(BENCH_FLAGS)

clean:
	cmake --build "$(BUILD)" --target clean
