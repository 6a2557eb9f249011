# Tests and packs Terrane on each system itself. A tag such as v0.1.0 also gets a draft release with the packages.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  RUSTUP_TOOLCHAIN: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy: &systems
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - &keep-line-endings
        run: git config --global core.autocrlf false
      - &check-out
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - &install-rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Give the scenarios GNU's tools
        if: runner.os == 'macOS'
        run: |
          brew install bash coreutils findutils gnu-sed grep
          brew=$(brew --prefix)
          sudo mkdir -p /usr/local/bin
          sudo ln -sf "$brew"/opt/bash/bin/bash "$brew"/opt/{coreutils,findutils,gnu-sed,grep}/libexec/gnubin/* /usr/local/bin
      - if: runner.os != 'Windows'
        run: cargo test --locked --no-fail-fast
      # The other crates' tests need a Unix shell.
      - if: runner.os == 'Windows'
        run: cargo test --locked --package terrane-os

  pack:
    strategy: *systems
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - *keep-line-endings
      - *check-out
      - *install-rust
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: scripts/release
      - id: archive
        run: echo "path=$(find target/dist -name '*.tar.gz' -o -name '*.zip')" >> "$GITHUB_OUTPUT"
      - uses: ./.github/actions/install
        with:
          archive: ${{ steps.archive.outputs.path }}
      - run: terrane -chdir=tools/release/provider providers mirror "$RUNNER_TEMP/mirror"
      - run: scripts/check-packages --mirror "$RUNNER_TEMP/mirror"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [test, pack]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: systems
      - name: Join the checksums
        run: |
          checksums=terrane_${GITHUB_REF_NAME#v}_SHA256SUMS
          if ! compgen -G "systems/*/$checksums"; then
            echo "::error::The tag is not the version in Cargo.toml."
            exit 1
          fi
          mkdir packages
          sort --key=2 systems/*/"$checksums" > "packages/$checksums"
          rm systems/*/"$checksums"
          mv systems/*/* packages
          cd packages
          sha256sum --check --strict "$checksums"
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Terrane ${GITHUB_REF_NAME#v}" packages/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
