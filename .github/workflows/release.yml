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
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      ARCHIVE: belljar-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-wasip2
          cargo build --release --locked -p belljar -p sre-copilot
          mkdir "$ARCHIVE"
          cp target/release/belljar target/release/sre-copilot README.md LICENSE-* "$ARCHIVE"
          tar -czf "$ARCHIVE.tar.gz" "$ARCHIVE"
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
          path: ${{ env.ARCHIVE }}.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Publish the archives and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
