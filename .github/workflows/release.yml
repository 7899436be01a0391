name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest Linux runners, since a binary needs the glibc that it was built with.
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      ARCHIVE: belljar-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-wasip2
          cargo fetch --locked
          make dist
          mkdir "$ARCHIVE"
          cp target/dist/belljar target/dist/sre-copilot README.md LICENSE-* "$ARCHIVE"
          tar -czf "target/packages/$ARCHIVE.tar.gz" "$ARCHIVE"
      - name: Play the demo from the wheel, and from the npm package
        run: |
          cd "$RUNNER_TEMP"
          python3 -m venv wheel
          wheel/bin/pip install --no-index "$GITHUB_WORKSPACE"/target/packages/*.whl
          wheel/bin/belljar demo
          npm install --global --prefix npm "$GITHUB_WORKSPACE"/target/packages/belljar-[dl]*.tgz
          npm/bin/belljar demo
      - name: Check the version, and trace a new tool
        run: |
          PATH=$PWD/$ARCHIVE:$PATH
          test "$(belljar --version)" = "belljar ${GITHUB_REF_NAME#v}"
          cd "$RUNNER_TEMP"
          belljar new hello
          cd hello
          cargo build --release --target wasm32-wasip2
          belljar add target/wasm32-wasip2/release/hello.wasm
          belljar call hello_greet '{"name": "Ada"}' --trace
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/packages/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
      - name: Publish the packages, the archives and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          # Every build makes the same launcher package for npm, so one replaces the other.
          mkdir release
          for build in ./*-*/; do cp "$build"* release; done
          cd release
          sums=$(sha256sum -- *)
          echo "$sums" > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
