WIT := $(shell find wit -name '*.wit')
COMPONENTIZE := VIRTUAL_ENV=.venv .venv/bin/componentize-py -d wit -w tool

# The component carries the modules, the packages and data/. See bundle.py.
FOLDERS := $(dir $(wildcard */__init__.py)) $(wildcard data)
LIST := find *.py wit $(FOLDERS) -name __pycache__ -prune -o -type f -print
SOURCES := $(shell $(LIST) | sed 's/ /\\ /g')
# Its name changes when a file is deleted or renamed, which make would not notice.
LISTED := .venv/listed-$(firstword $(shell $(LIST) | sort | cksum))

{{name}}.wasm: $(SOURCES) $(LISTED)
	$(COMPONENTIZE) componentize component -o $@

$(LISTED): .venv/installed
	@rm -f .venv/listed-*
	@touch $@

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
