"""What a scenario needs of its cluster: `needs("simulated nodes", since="1.34")`.

A scenario whose need is not met skips before it waits for its turn. Its result then carries the
property `unmet`, which tells an expected skip from any other.
"""

from pytest_k8s_sched._kube.kinds import NODE
from pytest_k8s_sched._model.nodes import is_simulated
from pytest_k8s_sched._plugin.fixtures import runtime_of
from pytest_k8s_sched._plugin.options import SETTINGS

GPU_LABEL = "nvidia.com/gpu.present"


def _connection(config):
    return runtime_of(config).session().connection


def _is_embedded(config):
    return config.stash[SETTINGS].cluster == "embedded"


def _nodes(config):
    return [] if _is_embedded(config) else _connection(config).cache[NODE].all()


def _is_simulated(config):
    return all(map(is_simulated, _nodes(config)))


def _has_gpus(config):
    return any(node["metadata"]["labels"].get(GPU_LABEL) == "true" for node in _nodes(config))


# Each need's test, and what a skip says is missing.
NEEDS = {
    "embedded": (_is_embedded, "the embedded cluster"),
    "simulated nodes": (_is_simulated, "simulated nodes, and these have real kubelets"),
    "real kubelets": (lambda config: not _is_simulated(config), "real kubelets"),
    "gpus": (_has_gpus, f"GPU nodes, labelled {GPU_LABEL}=true"),
}
# The plugin's own markers state needs too.
_IMPLIED = {"scheduler": "embedded", "real_kubelet": "real kubelets"}


def _minor(version):
    return int(version.split(".")[1])


def _missing(config, *names, since=None, until=None):
    for name in names:
        is_met, what = NEEDS[name]
        if not is_met(config):
            yield what
    if since and _connection(config).minor < _minor(since):
        yield f"Kubernetes {since} or later"
    if until and _connection(config).minor > _minor(until):
        yield f"Kubernetes {until} or earlier"


def first_unmet(item):
    """The reason to skip this scenario, if there is one."""
    stated = [(marker.args, marker.kwargs) for marker in item.iter_markers("needs")]
    stated += [((need,), {}) for name, need in _IMPLIED.items() if item.get_closest_marker(name)]
    for names, versions in stated:
        for what in _missing(item.config, *names, **versions):
            return f"needs {what}"
    return None
