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
        python: ["3.11", "3.13"]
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

  versions:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.21", "1.29", "1.30", "1.31", "1.32", "1.33", "1.34"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: hack/matrix.sh ${{ matrix.kubernetes }} --junitxml artifacts/junit.xml --sched-report artifacts
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: "kubernetes-${{ matrix.kubernetes }}", path: artifacts}
