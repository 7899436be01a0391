# `make demo` needs only Rust, and `make up` only Docker. `make` alone lists the targets.
TOOLS := get_service_status query_metrics search_runbooks
GUESTS := $(patsubst tests/guests/%/Cargo.toml,%,$(wildcard tests/guests/*/Cargo.toml))
SCENARIOS := demo fail outage loop loop-guarded budget ping-pong slow-tool rate-limited \
	regression injection approval rogue

WASM := wasm32-wasip2
BUILD_COMPONENTS := cargo build --profile guest --target $(WASM)

# The recipes and the tests look for what was built under target/.
export CARGO_TARGET_DIR := $(CURDIR)/target
export PATH := $(CURDIR)/.peers/bin:$(PATH)

.PHONY: help wasm-target tools build guests setup test lint $(SCENARIOS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@printf '\nScenarios: %s\n' "$(SCENARIOS)"

include observability/stack.mk
include tests/guests/guests.mk
include tests/npm/npm.mk
include packaging/packaging.mk
include bench/bench.mk

wasm-target:
	@command -v cargo >/dev/null || { echo "Rust is not installed: see https://rustup.rs." >&2; exit 1; }
	@test -d "$$(rustc --print target-libdir --target $(WASM))" || rustup target add $(WASM)

# Renamed into place, so that a running host never sees half a file.
tools: wasm-target ## Build the three tools into tools/
	$(BUILD_COMPONENTS) $(TOOLS:%=-p %)
	@set -e; for tool in $(TOOLS); do \
		built=target/$(WASM)/guest/$$tool.wasm; \
		cmp -s $$built tools/$$tool.wasm && continue; \
		cp $$built tools/.$$tool.part; \
		mv tools/.$$tool.part tools/$$tool.wasm; \
	done

# Always the whole workspace: a part of it would pick other features, and rebuild dependencies.
build: ## Build the host, the agent and the demo into target/debug/
	cargo build --workspace

guests: wasm-target setup ## Build the components that the tests load
	$(BUILD_COMPONENTS) $(GUESTS:%=-p %)
	@$(MAKE) --no-print-directory foreign-guests

setup: ## Install what the tests and linters need into .peers/
	tests/setup

# With the stack up, its agent runs the scenario, so that the dashboards and alerts move.
# Flags go in ARGS: make outage ARGS='--duration 1m'
$(SCENARIOS):
	@$(STACK) is-up || $(MAKE) --no-print-directory tools build
	@if $(STACK) is-up; then $(STACK) scenario $@ $(ARGS); \
	else target/debug/belljar-demo scenario $@ $(ARGS); fi

test: setup tools build guests $(MATURIN)/installed ## Run every test
	cargo test --workspace
	.peers/bin/pytest tests

lint: wasm-target setup ## Check formatting, lints, types and licences
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo clippy --target $(WASM) -p belljar-sdk -p records $(TOOLS:%=-p %) $(GUESTS:%=-p %) \
		-- -D warnings
	.ci/check-macos -- -D warnings
	cargo deny check licenses sources bans
	tests/lint
