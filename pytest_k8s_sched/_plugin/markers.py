"""Markers, and the order of fixtures."""

import pytest

_MARKERS = (
    "serial: has the cluster to itself. nodes, descheduler, twin and the lasting clusters imply it",
    "workers(count, cpu='8', memory='32Gi'): the worker nodes that the test needs; three by default",
    "pool(name, count, cpu=, memory=, pods=, resources=, labels=, taints=, zones=, min=, max=): "
    "nodes that are alike. Stackable, and implies serial",
    "feature_gates(**gates): the state of feature gates in all three components",
    "scheduler(config): a KubeSchedulerConfiguration (Path or dict) for this test; embedded only",
    "ties(way): how the scheduler chooses among equal nodes. With 'worst', replicas end up "
    "together, and a number is the seed of a random draw; embedded only",
    "real_kubelet: needs containers that really run; skipped on simulated nodes",
)
_SERIAL_FIXTURES = ("nodes", "descheduler", "autoscaler", "twin", "class_cluster", "module_cluster")
_FIXTURES = f"{__package__}.fixtures"


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)


def uses(item: pytest.Item, name: str) -> bool:
    """Whether the test uses our fixture, and not just another of that name."""
    if not isinstance(item, pytest.Function) or name not in item.fixturenames:
        return False
    for definition in reversed(item._fixtureinfo.name2fixturedefs.get(name, ())):
        if definition.func.__module__ == _FIXTURES:
            return True
        if name not in definition.argnames:
            break
    return False


def pytest_itemcollected(item: pytest.Item) -> None:
    """Runs before -m selects."""
    alone = item.get_closest_marker("pool") or any(uses(item, name) for name in _SERIAL_FIXTURES)
    if alone and not item.get_closest_marker("serial"):
        item.add_marker(pytest.mark.serial)
    if isinstance(item, pytest.Function) and uses(item, "balanced_nodes"):
        # Fixtures are set up in this order, and the others may label and cordon.
        item.fixturenames.sort(key=lambda name: name == "balanced_nodes")
