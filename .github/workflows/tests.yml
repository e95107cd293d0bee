name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
        include:
          - { os: macos-15-intel, python: "3.13" }
          - { os: ubuntu-24.04-arm, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      # This image has Chrome on its PATH, so there the browser tests may not be skipped.
      ORDERSUPPORT_REQUIRE_BROWSER: ${{ matrix.os == 'ubuntu-latest' && '1' || '0' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements*.txt
      - name: Install as a student
        run: python start.py install
      - name: Ask a question, with no test tools installed
        run: ${{ runner.os == 'Windows' && '.venv/Scripts' || '.venv/bin' }}/ordersupport ask "Where is my order 1042?"
        shell: bash
      - name: Add the test tools and run the tests
        run: python start.py test

  lint-and-wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python start.py install test
      - run: .venv/bin/ruff check .
      - run: .venv/bin/ruff format --check .
      - run: .venv/bin/mypy
      - run: .venv/bin/lint-imports
      - run: .venv/bin/python scripts/check_wheels.py
