name: kind
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  scenarios:
    name: ${{ matrix.suite }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    continue-on-error: ${{ matrix.suite == 'flaky' }}
    strategy:
      fail-fast: false
      matrix:
        suite: [parallel, serial, flaky]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: hack/kind.sh ${{ matrix.suite }} --sched-require-descheduler
      - name: Upload JUnit XML, the report and kind's logs
        if: always()
        uses: actions/upload-artifact@v4
        with: {name: "kind-${{ matrix.suite }}", path: artifacts}
