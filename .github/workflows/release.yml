# A tag such as v0.1.0 drafts a release with one archive for each platform.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  # The oldest that the Linux binaries run on. The actions' Node 24 starts in no older container.
  GLIBC: "2.28"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: linux-x86_64
            os: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
            build: cargo build --release --locked
          - name: linux-x86_64-cuda
            os: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
            build: .ci/cuda build
            cuda: true
          - { name: macos-arm64, os: macos-15, build: cargo build --release --locked }
          - { name: windows-x86_64, os: windows-2025, build: cargo build --release --locked }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v7
      - name: Install rustup
        if: matrix.container
        run: |
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: matrix.cuda
        uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Install g++ 12, since nvcc refuses the container's own
        if: matrix.cuda
        run: |
          dnf install -y gcc-toolset-12-gcc-c++
          echo NVCC_CCBIN=/opt/rh/gcc-toolset-12/root/usr/bin/g++ >> "$GITHUB_ENV"
      - run: ${{ matrix.build }}
      - name: Check which glibc the binary needs
        if: runner.os == 'Linux'
        run: |
          needed=$(objdump -T target/release/aprt | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
          echo "aprt needs glibc $needed, and may need up to $GLIBC"
          printf '%s\n' "$needed" "$GLIBC" | sort -V --check=quiet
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
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: "*.tar.gz"

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ./*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft ./*.tar.gz SHA256SUMS \
            --notes "See CHANGELOG.md. The Linux binaries need glibc $GLIBC or later."
