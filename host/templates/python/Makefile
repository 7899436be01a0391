WIT := $(shell find wit -name '*.wit')
COMPONENTIZE := VIRTUAL_ENV=.venv .venv/bin/componentize-py -d wit -w tool

# The component carries the modules, the packages and data/. See bundle.py.
FOLDERS := $(dir $(wildcard */__init__.py)) $(wildcard data)
SOURCES := $(wildcard *.py) $(shell find wit $(FOLDERS) -name __pycache__ -prune -o -type f -print | sed 's/ /\\ /g')

{{name}}.wasm: $(SOURCES) .venv/installed
	$(COMPONENTIZE) componentize component -o $@

.PHONY: test
test: bindings
	PYTHONPATH=bindings .venv/bin/python -m unittest

bindings: $(WIT) .venv/installed
	rm -rf $@
	$(COMPONENTIZE) bindings $@

.venv/installed: requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --requirement requirements.txt
	touch $@
