PYTHON ?= python3
BIN := .venv/bin
CLIENT := clients/vscode
PYTHON_READY := .venv/installed
NODE_READY := $(CLIENT)/node_modules/.package-lock.json
OURS := $(addprefix server/memlens/,base/storage.py findings/baseline.py config/settings.py)

# Much of the time goes on starting processes, which a second thread does not speed up.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: demo test pytest beside-pytest quick recordings lint vsix calibration

demo: $(PYTHON_READY)
	$(BIN)/memlens audit --model pythia-410m --against pkg:npm/underscore@1.3.1 "$$($(BIN)/python -m benchmarks.demo)" $(OURS)

test: $(PYTHON_READY) $(NODE_READY)
	scripts/install-test-tools
	$(MAKE) --jobs 2 pytest beside-pytest
	cd $(CLIENT) && npm test

# Where Python may not write bytecode, each process would otherwise compile memlens again.
pytest: $(PYTHON_READY)
	$(BIN)/python -m compileall -q server
	$(PYTEST)

# At the lowest priority, these take only the time in which the tests wait.
beside-pytest:
	nice -n 19 $(MAKE) lint vsix

quick: $(PYTHON_READY)
	HF_HUB_OFFLINE=1 HF_HUB_CACHE=build/no-models $(PYTEST) --quiet -m "not model and not slow"

# Traces from the real models, for the tests that replay them. See tests/recorded.py.
recordings: $(PYTHON_READY)
	rm -f tests/recordings.msgpack.xz
	$(BIN)/pytest --quiet --record -m replayed

lint: $(PYTHON_READY) $(NODE_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd $(CLIENT) && npm run lint
	$(CLIENT)/node_modules/.bin/eslint --config $(CLIENT)/eslint.config.mjs server

vsix: $(PYTHON_READY) $(NODE_READY)
	rm -rf $(CLIENT)/dist
	mkdir -p dist
	$(BIN)/python -m build --quiet --wheel --outdir $(CLIENT)/dist
	cd $(CLIENT) && npm run package

calibration: $(PYTHON_READY)
	$(BIN)/memlens calibrate --model pythia-410m --output server/memlens/detectors/membership/shipped/pythia-410m.json
	$(BIN)/memlens calibrate --model pythia-410m --reference pythia-160m --output server/memlens/detectors/membership/shipped/pythia-410m-one-reference.json
	$(BIN)/python -m benchmarks.large calibrate

$(PYTHON_READY): pyproject.toml constraints.txt $(addprefix server/memlens/licences/,compiling.py words.py)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

$(NODE_READY): $(CLIENT)/package-lock.json
	cd $(CLIENT) && npm ci
