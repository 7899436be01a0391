WIT := $(shell find wit -name '*.wit')
COMPONENTIZE := VIRTUAL_ENV=.venv .venv/bin/componentize-py -d wit -w tool

{{name}}.wasm: $(wildcard *.py) $(WIT) .venv/installed
	$(COMPONENTIZE) componentize app -o $@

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
