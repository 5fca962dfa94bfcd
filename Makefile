# Each target installs what it needs first. CMake does the building.

SEEDS ?= 2
VENV := .deps/venv
SITE_PACKAGES := .deps/node_modules/.installed
PYTEST := $(VENV)/bin/pytest -q -n auto --dist loadgroup
# The tests for a sanitized binary. chDB cannot be loaded into one, as it needs libc's malloc.
SANITIZED := -m 'not slow' -k 'not embedded and not property and not kill and not dbt_round_trip'
# The tests that also run on the oldest release that is fully supported.
VIEW_TESTS := $(wildcard tests/e2e/clickhouse/test_views_*.py tests/e2e/clickhouse/test_cutover*.py) tests/e2e/verify tests/e2e/plan
CXX_FILES = $(shell find cmake src tests -name '*.cc' -o -name '*.h')

# Lets checkouts in different folders share compiled objects.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

.PHONY: all wheel test-wheel test-install chdb rig demo demo-clickhouse quick test test-tools test-sanitize test-threads test-full soak soak-replicas bench lint format clean

all: build/build.ninja
	cmake --build build --target flowstone

# Compiles all again, for glibc 2.28.
wheel: build/manylinux/build.ninja $(VENV)/.installed
	cmake --build build/manylinux --target flowstone
	rm -rf dist
	FLOWSTONE_BUILD=build/manylinux $(VENV)/bin/pip wheel --quiet --no-deps --wheel-dir dist .

# Embedded ClickHouse is 566 MB, so only these and the tests fetch it.
chdb: .deps/libchdb.so

# The full servers of the LTS releases, ZooKeeper and Kafka, which tests/support/rig.py starts.
rig: .deps/clickhouse-25.8/.installed .deps/clickhouse-24.8/.installed .deps/kafka/.installed .deps/zookeeper.installed

demo: all
	examples/demo.sh build/flowstone

demo-clickhouse: all chdb
	examples/demo-clickhouse.sh build/flowstone

# The loop to work in: the unit tests, and what needs no more than DuckDB.
quick: all $(VENV)/.installed
	cmake --build build --target unit_tests jinja_render sql_driver
	ctest --test-dir build --output-on-failure
	$(PYTEST) -m 'not clickhouse and not outside and not slow' -k 'not property'

test: test-sanitize test-tools
	$(PYTEST) -m 'not slow'

test-tools: all chdb $(VENV)/.installed .deps/browser.installed .deps/shells.installed .deps/dbt/.installed rig
	cmake --build build --target jinja_render sql_driver

test-install: all $(VENV)/.installed
	FLOWSTONE_BUILD=build FLOWSTONE_INSTALL=$(CURDIR) $(VENV)/bin/pytest -q tests/install.py

test-wheel: wheel .deps/bullseye/.installed
	FLOWSTONE_INSTALL=$$(realpath dist/*.whl) $(VENV)/bin/pytest -q tests/install.py tests/old_systems.py

test-sanitize: build/sanitize/build.ninja
	cmake --build build/sanitize --target unit_tests
	ctest --test-dir build/sanitize --output-on-failure

# tests/threads.supp says what ThreadSanitizer cannot judge.
test-threads: build/threads/build.ninja $(VENV)/.installed
	cmake --build build/threads --target flowstone sql_driver
	FLOWSTONE_BUILD=build/threads TSAN_OPTIONS='halt_on_error=1 suppressions=$(CURDIR)/tests/threads.supp' \
	  $(PYTEST) tests/e2e $(SANITIZED)

# The wheel, an install from the git URL, more seeds and the slow matrices, and a binary with ASan and UBSan. The program
# does not free its manifest before it exits, so leaks are left to the unit tests.
test-full: test test-threads test-wheel
	FLOWSTONE_INSTALL=git+file://$(CURDIR) $(VENV)/bin/pytest -q tests/install.py
	FLOWSTONE_SEEDS=$(SEEDS) $(PYTEST) -k 'property or slow or formats'
	FLOWSTONE_TEST_RELEASE=25.8 $(PYTEST) $(VIEW_TESTS) -m 'not slow' -k 'not embedded and not older and not duckdb'
	cmake --build build/sanitize --target flowstone jinja_render sql_driver
	FLOWSTONE_BUILD=build/sanitize ASAN_OPTIONS=detect_leaks=0 $(PYTEST) $(SANITIZED)

# About half an hour. docs/performance.md has the options and the figures.
bench: all $(VENV)/.installed .deps/time.installed .deps/dbt/.installed .deps/dbt2/.installed
	PYTHONPATH=tests $(VENV)/bin/python -m bench $(BENCH)

# About half an hour, and an hour on replicas. docs/cutover.md has the options and the figures.
soak: all $(VENV)/.installed
	$(VENV)/bin/python tests/soak.py $(SOAK)

soak-replicas: all rig
	$(VENV)/bin/python tests/soak.py --on replicas --changes 200 --rows 200000 --rest 0.5 --kills 0.1 $(SOAK)
	$(VENV)/bin/python tests/soak.py --on kafka --changes 50 --rows 200000 --rest 0.1 --kills 0.2 $(SOAK)

lint: build/build.ninja .deps/lint.installed $(VENV)/.installed .deps/tsc/.installed
	clang-format --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/ruff check --no-cache .
	$(VENV)/bin/ruff format --no-cache --check .
	$(VENV)/bin/mypy scripts runner python
	.deps/tsc/node_modules/.bin/tsc --project site/tsc.json
	$(VENV)/bin/python scripts/check_layers.py src
	printf '%s\n' $(filter %.cc,$(CXX_FILES)) | xargs -n 4 -P $(CMAKE_BUILD_PARALLEL_LEVEL) scripts/tidy.sh

format: .deps/lint.installed $(VENV)/.installed
	clang-format -i $(CXX_FILES)
	$(VENV)/bin/ruff format .

clean:
	rm -rf build dist

build/build.ninja: | .deps/build.installed .deps/libduckdb.so $(SITE_PACKAGES)
	cmake --preset release

build/%/build.ninja: | .deps/build.installed .deps/libduckdb.so $(SITE_PACKAGES)
	cmake --preset $*

build/manylinux/build.ninja: | .deps/manylinux/.installed

.deps/manylinux/.installed: scripts/prepare-manylinux.sh | .deps/build.installed
	scripts/prepare-manylinux.sh $(@D)
	touch $@

# Debian 11, in which the wheel is run. This needs root.
.deps/bullseye/.installed: | .deps/debootstrap.installed
	rm -rf $(@D)
	debootstrap --variant=minbase bullseye $(@D) >/dev/null
	touch $@

.PRECIOUS: .deps/%.installed
.deps/%.installed: scripts/install-packages.sh
	scripts/install-packages.sh $*
	mkdir -p .deps && touch $@

.deps/libduckdb.so .deps/libchdb.so: scripts/fetch-library.sh
	scripts/fetch-library.sh $@

$(SITE_PACKAGES): scripts/fetch-site-packages.sh
	scripts/fetch-site-packages.sh $(@D)
	touch $@

.deps/tsc/.installed: | $(SITE_PACKAGES)
	npm install --silent --no-save --ignore-scripts --prefix $(@D) typescript@7.1.2
	touch $@

$(VENV)/.installed: tests/requirements.txt | .deps/python.installed
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	touch $@

# These releases of chDB hold the whole server, and not only the engine.
CHDB_25.8 := 3.7.2
CHDB_24.8 := 3.1.2
.deps/clickhouse-%/.installed: | $(VENV)/.installed
	$(VENV)/bin/pip install --quiet --no-deps --upgrade --target $(@D) chdb==$(CHDB_$*)
	touch $@

.deps/kafka/.installed: tests/support/kafka.pom.xml | .deps/maven.installed
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(abspath $(@D))
	touch $@

.deps/dbt/.installed: tests/requirements-dbt.txt | .deps/python.installed
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-deps -r $<
	touch $@

.deps/dbt2/.installed: tests/bench/requirements.txt | .deps/python.installed
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --only-binary :all: -r $<
	touch $@
