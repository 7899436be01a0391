# The wheel and the npm packages. `make dist PROFILE=dev` packs the debug build.
PROFILE := dist
PROGRAMS := target/$(PROFILE:dev=debug)
PACKAGES := target/packages
MATURIN := target/maturin-env

.PHONY: programs dist package

# The benchmark measures this same build.
programs:
	cargo build --profile $(PROFILE) --workspace --bins

dist: programs tools ## Build the wheel and the npm packages into target/packages/
	@$(MAKE) --no-print-directory package

# Compiles nothing.
package: $(MATURIN)/installed
	$(MATURIN)/bin/python packaging/package.py --programs $(PROGRAMS) --out $(PACKAGES) $(TOOLS)

$(MATURIN)/installed: packaging/requirements.txt
	python3 -m venv $(MATURIN)
	$(MATURIN)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
