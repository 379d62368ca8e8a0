"""The only part of an explanation that talks to the cluster: its state, and probes of the scheduler.

A probe ends in a pod affinity that nothing meets, which is the last of the usual filters. So the
scheduler's message counts the nodes that passed all the others, and the probe is never bound,
preempts nobody, takes no volume and reaches no extender.
"""

from dataclasses import dataclass
from functools import cache

from .._errors import ApiError, SchedError, WaitTimeout
from .._kube import kinds, limits
from .._model.builder import probe_pod
from .._model.labels import HOSTNAME, PROBE
from .._model.messages import Reason, brief, nodes_rejected, scheduler_message
from .._model.pods import node_of
from .._model.podspec import REQUIRED
from .._model.state import ClusterState
from .._objects import (
    Obj,
    dig,
    full_name,
    grouped,
    labels_of,
    name_of,
    namespace_of,
    reference_to,
    suffix,
)
from .._sync.preemptions import preemptions
from .._sync.view import View

_VERSIONS = {kind.name: kind.api_version for kind in kinds.KNOWN.values()}
_DEVICES = "/apis/resource.k8s.io"  # the group of all other kinds that we read
_BUILT_IN = """
    AzureDiskLimits CinderLimits DefaultBinder DefaultPreemption DynamicResources EBSLimits
    GCEPDLimits ImageLocality InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit
    NodeResourcesBalancedAllocation NodeUnschedulable NodeVolumeLimits PodTopologySpread
    PrioritySort SchedulingGates TaintToleration VolumeBinding VolumeRestrictions VolumeZone *
"""
_SECONDS = 3  # for one request, and for all the probes about one failure


def capture(view: View) -> ClusterState:
    """The cluster as our watches show it now. That takes no request."""
    api = view.api

    @cache
    def read(kind: str, namespace: str) -> dict[str, Obj]:
        try:
            with limits.under(limits.Limit("the cause", _SECONDS)):
                version = (
                    _VERSIONS.get(kind) or api.get(_DEVICES)["preferredVersion"]["groupVersion"]
                )
                served = api.kind_of({"apiVersion": version, "kind": kind})
                found = api.items(served.path(namespace))
        except SchedError as error:  # the kind is not served, or we may not read it
            if isinstance(error, ApiError) and error.status not in (403, 404):
                raise
            return {}
        return {name_of(obj) if namespace else full_name(obj): obj for obj in found}

    with view.cache.lock:
        nodes, pdbs = {name_of(n): n for n in view.nodes()}, view.cache[kinds.BUDGET].all()
        return ClusterState(nodes, view.pods(), view.workloads(), view.minor, pdbs, read=read)


def preempted_by(view: View) -> list[tuple[list[Obj], Obj | None]]:
    """For each preemption in our namespaces, the victims and the preemptor, as last seen."""
    with limits.under(limits.Limit("the scheduler's Events", _SECONDS)):
        names = {(each.namespace, each.victim): each.preemptor for each in preemptions(view)}
    with view.cache.lock:
        histories = view.histories()
        known = {name_of(pod): pod for pod in (*view.pods(), *(each.pod for each in histories))}
    victims = (each.pod for each in histories if each.cause == "preempted")
    groups = grouped(victims, lambda pod: names.get((namespace_of(pod), name_of(pod)), ""))
    return [(pods, known.get(name)) for name, pods in groups.items()]


@dataclass(frozen=True)
class Answer:
    """What the scheduler made of a probe."""

    passed: int | None  # how many nodes; None if the scheduler could not be asked
    words: str  # its message, or why not


class Prober:
    """Shows the real scheduler probe pods, to confirm a cause. Without `probing` it asks nothing."""

    def __init__(self, view: View, *, probing: bool = True) -> None:
        self._view, self._probing = view, probing
        self._limit = limits.Limit("the cause", _SECONDS)
        self.watched = view.watched  # users' own code may be counting pods
        self.schedulers = [*view.provider.profiles, *sorted(view.schedulers.names)]

    @property
    def foreign(self) -> list[str]:
        """The extenders and plugins that the scheduler has, and that we cannot see into."""
        components = self._view.provider.components
        config = components.current_config if components else {}
        plugins = {
            plugin["name"]
            for profile in config.get("profiles") or ()
            for point in (profile.get("plugins") or {}).values()
            for plugin in dig(point, "enabled") or ()
        }
        return [
            f"the extender at {str(each.get('urlPrefix')).rpartition('@')[2]}"
            for each in config.get("extenders") or ()
        ] + [f"the plugin {name}" for name in sorted(plugins - set(_BUILT_IN.split()))]

    def _probe(self, spec: Obj, like: Obj | None) -> Obj:
        view = self._view
        probe = probe_pod(view.settings.image, namespace_of(like) if like else view.helpers)
        container = probe["spec"]["containers"][0] | spec["containers"][0]
        nobody = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {PROBE: suffix(10)}}}
        affinity = spec["affinity"] | {"podAffinity": {REQUIRED: [nobody]}}
        probe["spec"] |= spec | {"containers": [container], "affinity": affinity}
        if like:
            # With an owner, no controller adopts it.
            home = view.api.get(kinds.NAMESPACE.path(name=namespace_of(like)))
            probe["metadata"]["labels"] = labels_of(like) | labels_of(probe)
            probe["metadata"]["ownerReferences"] = [reference_to(home)]
        return probe

    def ask(self, spec: Obj, like: Obj | None) -> Answer:
        """How the filters up to pod affinity treat these parts of a pod spec.

        With `like`, the probe has that pod's namespace and labels.
        """
        if not self._probing:
            return Answer(None, "")
        if self._limit.left() <= 0:
            return Answer(None, f"the {_SECONDS} s for such questions were used up")
        if like and not self._view.owns(like):
            return Answer(None, "the pod is in somebody else's namespace")
        try:
            with limits.under(self._limit):
                self._view.barrier()
                answer = self._view.ask(self._probe(spec, like))
        except (SchedError, WaitTimeout) as error:
            return Answer(None, f"a probe pod got no answer ({str(error).splitlines()[0]})")
        message = brief(scheduler_message(answer) or "")
        if node_of(answer):  # the profile has no InterPodAffinity
            return Answer(1, message)
        return Answer(nodes_rejected(message, Reason.POD_AFFINITY), message)
