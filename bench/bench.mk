# The benchmark. Rows and flags go in ARGS: make bench ARGS='stdio latency --rounds 3'
.PHONY: bench soak bench-build

bench: bench-build .peers/bench/act_echo.wasm ## Measure Belljar beside its peers
	target/release/belljar-bench $(ARGS)

soak: bench-build ## Make a million mixed calls, and check that nothing leaks
	target/release/belljar-bench soak $(ARGS)

bench-build: guests
	$(BUILD_COMPONENTS) -p records
	cargo build --release --workspace

.peers/bench/act_echo.wasm: bench/peers/install bench/peers/requirements.txt \
		$(shell find bench/peers/act-echo -type f) | wasm-target setup
	bench/peers/install
