# The test components that Cargo does not build. Their toolchains come from tests/setup.
FOREIGN := target/guests
CONTRACT := $(wildcard wit/*.wit)
PYTHON_GUEST := tests/guests/python
JS_GUEST := tests/guests/js
JS_SOURCES := $(JS_GUEST)/echo.js $(JS_GUEST)/wit/world.wit $(CONTRACT) tests/package.json

.PHONY: foreign-guests
foreign-guests: $(FOREIGN)/echo_py.wasm
ifeq ($(shell grep -s ^jco: .peers/missing),)
foreign-guests: $(FOREIGN)/echo_js.wasm $(FOREIGN)/echo_qjs.wasm
endif

$(FOREIGN):
	mkdir -p $@

$(FOREIGN)/echo_py.wasm: $(PYTHON_GUEST)/app.py $(PYTHON_GUEST)/wit/world.wit $(CONTRACT) \
		tests/requirements.txt | $(FOREIGN)
	.peers/bin/componentize-py -d $(PYTHON_GUEST)/wit -w echo componentize -p $(PYTHON_GUEST) app -o $@

$(FOREIGN)/echo_js.wasm: $(JS_SOURCES) | $(FOREIGN)
	.peers/bin/jco componentize $< --wit $(JS_GUEST)/wit -o $@

$(FOREIGN)/echo_qjs.wasm: $(JS_SOURCES) | $(FOREIGN)
	.peers/bin/jco componentize $< --wit $(JS_GUEST)/wit --backend qjs -o $@
