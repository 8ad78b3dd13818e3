name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  quick:
    name: cargo test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update --no-self-update stable
      - run: cargo +stable test --locked

  full:
    name: .ci/run
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # .ci/run needs root and Debian's packages: Ubuntu has Chromium only as a snap.
    container:
      image: rust:1.95-bookworm
      # The sandbox of `triage` makes namespaces and mounts, and its tests need an init that reaps orphans.
      options: --privileged --init --shm-size=1g
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # .ci/install has cargo fetch from this checkout, which a shallow one may refuse.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup component add clippy rustfmt
      - name: Allow user namespaces, which the runner's Ubuntu restricts
        run: echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - name: Own the checkout, since git refuses one that is another user's
        run: chown -R root:root .
      - run: .ci/run
