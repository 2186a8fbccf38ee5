name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-14, macos-latest]
        python: ["3.11", "3.14"]
        include:
          - os: macos-15-intel
            python: "3.13"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        # A login shell, which activates the environment below.
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tests
          create-args: python=${{ matrix.python }} ripgrep=15.2.0
          condarc: "channels: [conda-forge]"
      - name: Allow sandboxes
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # With CI empty, a test is skipped, and not failed, if it needs a program that is missing.
      - run: CI='' scripts/test -ra
      - run: .venv/bin/ruff check . && .venv/bin/mypy && .venv/bin/lint-imports
