name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs a glibc at least as new as the one it was built on, hence the older Ubuntu.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      # Migrations and fixtures are compiled in, and must be the same bytes on every system.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update --no-self-update stable
      - run: cargo +stable build --release --locked --target "$TARGET"
      - name: Check that the binary has the tag's version and completes the demo
        run: |
          veridor=target/$TARGET/release/veridor
          diff <(echo "veridor ${GITHUB_REF_NAME#v}") <("$veridor" --version)
          "$veridor" demo
      - name: Pack it
        run: |
          name=veridor-$GITHUB_REF_NAME-$TARGET
          mkdir "$name" archives
          cp LICENSE README.md "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/veridor.exe" "$name"
            7z a "archives/$name.zip" "$name"
          else
            cp "target/$TARGET/release/veridor" "$name"
            tar -czf "archives/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: archives
          if-no-files-found: error

  # A job of its own, so that no dependency's build script runs with the right to write.
  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum veridor-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" veridor-* SHA256SUMS --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
