name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # tests/setup installs Debian's builds of the peers, as root.
    container:
      image: rust:1.95-bookworm
      # Docker's defaults forbid the network namespace in which tests run npm servers under Node,
      # and the FUSE mount that plays a dead one.
      options: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --device /dev/fuse
    timeout-minutes: 120
    steps:
      - name: Install Python
        run: apt-get update && apt-get install --yes --no-install-recommends python3-venv
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Lint and test
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: make demo
      - run: cargo test --locked --workspace
