PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet -c constraints.txt --config-settings editable_mode=strict
MIRROR := $(or $(FARHOP_MIRROR),$(abspath $(wildcard ../shared/datasets)))
WITH_MIRROR := $(if $(MIRROR),FARHOP_MIRROR="$(MIRROR)")
FILES := find conf data models runner -name '*.py' -o -name '*.yaml' -o -name 'page.html' -o -name '*.css' -o -name '*.js' | sort
BENCHMARKS := $(filter-out %/gpu.py,$(wildcard benchmarks/*.py))

.PHONY: run test test-full gpu lint bench results install

run: install
	$(BIN)/farhop dataset=digits model=gamlp trick=rlu trick.rlu.stages=2 runs=2

# By file, so that the two workers do not compile the same kernels or start the same servers.
test: install
	$(WITH_MIRROR) $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

test-full: install
	$(WITH_MIRROR) $(BIN)/pytest -m full

# It installs nothing, since a borrowed machine may be offline. Without a .venv it takes $(PYTHON).
gpu:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) benchmarks/gpu.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy -p farhop.data -p farhop.models -p farhop.runner -p hydra_plugins.farhop
	$(BIN)/mypy benchmarks results

bench: install
	$(INSTALL) -e '.[bench]'
	for script in $(BENCHMARKS); do $(WITH_MIRROR) $(BIN)/python $$script || exit 1; done

results: install
	$(BIN)/python results/render.py

# A strict editable install links each file, so it is repeated whenever the list of files changes.
install: .venv/dependencies
	@$(FILES) > .venv/files.new
	@cmp -s .venv/files.new .venv/files || { $(INSTALL) --no-deps -e . && cp .venv/files.new .venv/files; }

.venv/dependencies: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -e '.[dev]'
	@$(FILES) > .venv/files
	@touch $@
