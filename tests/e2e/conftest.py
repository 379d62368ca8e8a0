import pytest

from .specs import RACK


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "proves(*names): the plugin, controller, gate or strategy without which it must fail",
    )


@pytest.fixture
def three_zones(zones, balanced_nodes):
    """Soft spreading depends on a cluster's shape. These results hold for one node a zone."""
    if [len(members) for members in zones.values()] != [1, 1, 1]:
        pytest.skip("needs three zones of one worker each")
    return balanced_nodes


@pytest.fixture
def racks(nodes):
    """Gives the workers labels under a key that nothing else in the cluster uses."""

    def label(*values):
        for node, value in zip(nodes, values, strict=True):
            node.label({RACK: value})

    return label
