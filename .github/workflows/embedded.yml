name: embedded
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  PYTEST_ADDOPTS: --sched-require-descheduler

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: hack/lint.sh

  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - run: sudo apt-get update && sudo apt-get install -y docker-registry
      - run: hack/test.sh --junitxml artifacts/junit.xml --sched-report artifacts
      - run: hack/prove-red.sh --tries 1
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: "tests-${{ matrix.python }}", path: artifacts}

  wheel:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
        dependencies: [lowest, highest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - run: hack/test-wheel.sh ${{ matrix.dependencies }}

  versions:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.21", "1.29", "1.30", "1.31", "1.32", "1.33", "1.34", "1.35", "1.36", "1.37"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: hack/matrix.sh ${{ matrix.kubernetes }} --sched-report artifacts
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: "kubernetes-${{ matrix.kubernetes }}", path: artifacts}

  deschedulers:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        descheduler: ["0.32", "0.36"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: >-
          hack/matrix.sh 1.34 tests/cluster/test_descheduler.py -k descheduler
          --sched-descheduler-version ${{ matrix.descheduler }}

  platforms:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04-arm, options: --sched-require-descheduler}
          - {runner: macos-latest, options: ""} # the descheduler's image is for Linux
    env:
      PYTEST_ADDOPTS: ${{ matrix.options }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: hack/matrix.sh 1.34 --sched-report artifacts
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.runner }}", path: artifacts}
