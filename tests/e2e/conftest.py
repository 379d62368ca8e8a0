import pytest

from .needs import NEEDS, first_unmet
from .specs import RACK


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "proves(*names): the plugin, controller, gate, strategy, argument or verb without which it must fail, "
        "or the flag of cluster-autoscaler with which it must",
    )
    config.addinivalue_line(
        "markers",
        f"needs(*what, since=, until=): one of {', '.join(NEEDS)}, or a range of versions",
    )


@pytest.fixture(autouse=True)
def _skip_unless_needs_are_met(request):
    if reason := first_unmet(request.node):
        request.node.user_properties.append(("unmet", reason))
        raise pytest.skip.Exception(reason, _use_item_location=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    try:
        return (yield)
    except pytest.skip.Exception as skip:
        # --sched-require-descheduler and --sched-require-autoscaler forbid these.
        if skip.msg in ("no descheduler", "no cluster-autoscaler", "no grpcio"):
            item.user_properties.append(("unmet", skip.msg))
        raise


@pytest.fixture
def simulated(pytestconfig):
    """Whether the nodes are simulated, so that a container's fate has to be stated."""
    return NEEDS["simulated nodes"][0](pytestconfig)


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
