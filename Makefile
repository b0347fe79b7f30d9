PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
# The folder of public data, for the benchmarks and the tests that use it.
DATA ?=

.PHONY: install demo test lint example lock peers benchmarks

install: $(READY)

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q nextbatch flows tasks
	touch $@

demo: $(READY)
	$(BIN)/nextbatch demo

test: $(READY)
	$(BIN)/python -m pytest --quiet --numprocesses 2 --dist loadfile $(if $(DATA),--data=$(DATA))

# mypy needs the installed layout, where flows/ and tasks/ are inside the package.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lib build/typed
	$(BIN)/python -m pip install --quiet --no-deps --target build/typed .
	cd build/typed && ../../$(BIN)/mypy --strict --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache --package nextbatch

# Writes the example campaign at the root again, from what `init` makes.
example: $(READY)
	rm -rf build/example data
	$(BIN)/nextbatch init build/example --example concrete
	cd build/example && cp -R .dvc .dvcignore .gitattributes data dvc.yaml mlruns params.yaml ../..
	echo '{"format": 1, "id": "example", "name": "Concrete", "remotes": false}' > data/campaign.json

lock: $(READY)
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

peers:
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	build/peers/bin/python -m pip download --quiet --no-deps --dest build/wheels \
		olymp==0.0.1b0 summit==0.8.4

benchmarks: $(READY) peers
	$(BIN)/python -m benchmarks --data $(DATA)
