# A tag such as v0.1.0 drafts a release with one archive for each platform.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, os: ubuntu-22.04, build: cargo build --release --locked }
          - { name: linux-x86_64-cuda, os: ubuntu-22.04, build: .ci/cuda build, cuda: true }
          - { name: macos-arm64, os: macos-14, build: cargo build --release --locked }
          - { name: windows-x86_64, os: windows-2022, build: cargo build --release --locked }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: matrix.cuda
        uses: mamba-org/setup-micromamba@v2
      - run: ${{ matrix.build }}
      - name: Pack, with completions and the manual page
        env:
          PACKAGE: aprt-${{ github.ref_name }}-${{ matrix.name }}
          # A CUDA binary starts only where it finds the CUDA libraries.
          APRT: ${{ matrix.cuda && '.ci/cuda run --quiet --' || 'target/release/aprt' }}
        run: |
          mkdir -p "$PACKAGE/complete"
          for shell in bash zsh fish powershell; do
            $APRT completions "$shell" > "$PACKAGE/complete/aprt.$shell"
          done
          $APRT man > "$PACKAGE/aprt.1"
          cp "$(find target/release -maxdepth 1 \( -name aprt -o -name aprt.exe \))" README.md CHANGELOG.md LICENSE-* "$PACKAGE"
          tar czf "$PACKAGE.tar.gz" "$PACKAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: "*.tar.gz"

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ./*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --notes "See CHANGELOG.md." ./*.tar.gz SHA256SUMS
