import itertools
import json

import pytest
from support import PYTEST, read_until, started

from pytest_k8s_sched._ledger import records

SPANS = """
import json, os, time, pytest

def work(namespace, serial):
    start = time.time()
    namespace.replica_set("web", 3).wait_running()
    with open("spans", "a") as file:
        print(json.dumps([start, time.time(), serial, os.getpid()]), file=file)

@pytest.mark.parametrize("number", range(8))
def test_mixed(namespace, request, number):
    work(namespace, bool(request.node.get_closest_marker("serial")))
"""
MARK = """
def pytest_itemcollected(item):
    if item.callspec.params["number"] % 4 == 1:
        item.add_marker("serial")
"""


@pytest.fixture
def spans(pytester):
    pytester.makeconftest(MARK)
    pytester.makepyfile(test_first=SPANS, test_second=SPANS)
    return lambda: [json.loads(line) for line in (pytester.path / "spans").read_text().splitlines()]


def overlaps(spans):
    return [(a, b) for a, b in itertools.combinations(spans, 2) if a[0] < b[1] and b[0] < a[1]]


@pytest.mark.parametrize(
    "mode", ["load", "loadscope", "loadfile", "loadgroup", "worksteal", "each"]
)
def test_a_serial_test_overlaps_no_other(pytester, host, spans, mode):
    result = pytester.runpytest_subprocess(*PYTEST[3:], "-n2", f"--dist={mode}", *host.options())

    assert result.ret == 0
    assert len({pid for *_, pid in spans()}) == 2
    assert sum(serial for _, _, serial, _ in spans()) == (8 if mode == "each" else 4)
    assert not [pair for pair in overlaps(spans()) if pair[0][2] or pair[1][2]]


GATED = """
import pytest
@pytest.mark.parametrize("kind", ["shared", pytest.param("alone", marks=pytest.mark.serial)])
def test_turn(cluster, kind):
    print("ENTERED", flush=True)
    input()
"""


def test_between_runs_turns_come_in_order_and_a_dead_holder_does_not_block(pytester, host):
    pytester.makepyfile(GATED)

    def start(kind):
        return started(*PYTEST, "-s", "-k", kind, *host.options())

    with host.cache.following(records.PATH, records.SELECTOR) as live:

        def queued(count):
            def tickets():
                return sum("ticket" in record["data"] for record in live.all())

            host.cache.wait("tickets", lambda: None if tickets() == count else "not yet", 60)

        with start("shared") as one, start("shared") as two:
            read_until(one, "ENTERED")
            read_until(two, "ENTERED")  # side by side
            with start("alone") as writer:
                queued(3)
                with start("shared") as late:
                    queued(4)
                    one.communicate("\n")
                    two.kill()
                    # Were the late reader let in first, it would hold the writer out for ever.
                    read_until(writer, "ENTERED")
                    writer.communicate("\n")
                    late.communicate("\n")

    assert [each.returncode for each in (one, writer, late)] == [0, 0, 0]
    assert host.api.items(records.PATH, records.SELECTOR) == []
