# The benchmark. Rows and flags go in ARGS: make bench ARGS='stdio latency --rounds 3'
.PHONY: bench soak bench-build

BENCH = $(PROGRAMS)/belljar-bench
EDITED := target/bench/edited

bench: bench-build .peers/bench/act_echo.wasm $(EDITED)/done ## Measure Belljar beside its peers
	$(BENCH) $(ARGS)

soak: bench-build ## Make a million mixed calls, and check that nothing leaks
	$(BENCH) soak $(ARGS)

bench-build: guests tools programs
	$(BUILD_COMPONENTS) -p records

.peers/bench/act_echo.wasm: bench/peers/install bench/peers/requirements.txt \
		$(shell find bench/peers/act-echo -type f) | wasm-target setup
	bench/peers/install

# The Python and JavaScript guests again, each with one line changed.
$(EDITED)/done: $(FOREIGN)/echo_py.wasm $(FOREIGN)/echo_js.wasm $(FOREIGN)/echo_qjs.wasm
	mkdir -p $(EDITED)
	sed 's/return text$$/return text.strip()/' $(PYTHON_GUEST)/app.py >$(EDITED)/app.py
	sed 's/return text;/return text.trim();/' $(JS_GUEST)/echo.js >$(EDITED)/echo.js
	.peers/bin/componentize-py -d $(PYTHON_GUEST)/wit -w echo componentize -p $(EDITED) app \
		-o $(EDITED)/echo_py.wasm
	.peers/bin/jco componentize $(EDITED)/echo.js --wit $(JS_GUEST)/wit -o $(EDITED)/echo_js.wasm
	.peers/bin/jco componentize $(EDITED)/echo.js --wit $(JS_GUEST)/wit --backend qjs \
		-o $(EDITED)/echo_qjs.wasm
	touch $@
