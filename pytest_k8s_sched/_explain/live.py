"""Putting questions to a real cluster.

A probe ends in a pod affinity that nothing meets, which is the last of the usual filters. So the
verdict counts the nodes that passed all the others, and the probe is never bound, preempts nobody,
takes no volume and reaches no extender.
"""

import re

from .._errors import ApiError, SchedError, WaitTimeout
from .._kube import kinds, limits
from .._model.builder import probe_pod
from .._model.labels import HOSTNAME, PROBE
from .._model.messages import brief, scheduler_message
from .._model.pods import node_of
from .._model.podspec import REQUIRED
from .._objects import Obj, dig, labels_of, name_of, namespace_of, reference_to, suffix
from .._sync.view import View
from .subject import Answer, Ground

_PASSED = re.compile(r"(\d+) node\(s\) didn't match pod affinity rules")
_GROUPS = {kind.name: kind.api_version for kind in kinds.KNOWN.values()}
_BUILT_IN = """
    AzureDiskLimits CinderLimits DefaultBinder DefaultPreemption DynamicResources EBSLimits
    GCEPDLimits ImageLocality InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit
    NodeResourcesBalancedAllocation NodeUnschedulable NodeVolumeLimits PodTopologySpread
    PrioritySort SchedulingGates TaintToleration VolumeBinding VolumeRestrictions VolumeZone *
"""
_SECONDS = 3  # for all the questions about one failure


def foreign_parts(view: View) -> list[str]:
    config = view.provider.components.current_config if view.provider.components else {}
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


class Live:
    def __init__(self, view: View, *, probing: bool) -> None:
        self._view, self._probing = view, probing
        self._limit = limits.Limit("the cause", _SECONDS)
        self.watched = view.watched
        self.foreign = foreign_parts(view)
        self.schedulers = [*view.provider.profiles, *sorted(view.schedulers.names)]

    def objects(self, kind: str, namespace: str = "") -> list[Obj]:
        api = self._view.api
        try:
            with limits.under(limits.Limit("the cause", _SECONDS)):
                version = _GROUPS.get(kind) or self._version(kind)
                return api.items(api.kind_of({"apiVersion": version, "kind": kind}).path(namespace))
        except SchedError as error:
            if isinstance(error, ApiError) and error.status not in (403, 404):
                raise
            return []

    def _version(self, kind: str) -> str:
        group = "autoscaling" if kind == "HorizontalPodAutoscaler" else "resource.k8s.io"
        return str(self._view.api.get(f"/apis/{group}")["preferredVersion"]["groupVersion"])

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

    def passes(self, spec: Obj, like: Obj | None) -> Answer:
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
            return Answer(None, f"a probe pod got no verdict ({str(error).splitlines()[0]})")
        message = brief(scheduler_message(answer) or "")
        if node_of(answer):  # the profile has no InterPodAffinity
            return Answer(1, message)
        return Answer(int(match[1]) if (match := _PASSED.search(message)) else 0, message)


def ground_of(view: View, *, probing: bool = True) -> Ground:
    with view.cache.lock:
        nodes = {name_of(node): node for node in view.nodes()}
        return Ground(nodes, view.pods(), view.workloads(), view.minor, Live(view, probing=probing))
