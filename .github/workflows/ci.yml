name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            devices: cpu,metal-emulated
          # The hosted Macs have a virtual GPU that runs Metal kernels. Naming it makes its absence a failure.
          - os: macos-latest
            devices: cpu,metal
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TWINARROW_TEST_DEVICES: ${{ matrix.devices }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rustfmt
          targets: aarch64-apple-darwin
      - uses: Swatinem/rust-cache@v2

      - name: Build the wheel
        run: make wheel
      - name: Run the selftest from the wheel alone
        run: |
          python -m venv "$RUNNER_TEMP/user"
          "$RUNNER_TEMP/user/bin/pip" install dist/*.whl
          "$RUNNER_TEMP/user/bin/python" -m twinarrow devices
          "$RUNNER_TEMP/user/bin/python" -m twinarrow selftest
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl

      - name: Test and lint
        run: .ci/run
