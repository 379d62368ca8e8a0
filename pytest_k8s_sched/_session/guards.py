"""On a cluster that is not ours, skip whatever could cost somebody else a pod, a label or data."""

from collections.abc import Iterable, Mapping, Sequence

from .._errors import ApiError
from .._kube import kinds, paths
from .._kube.api import METADATA_ONLY
from .._kube.kinds import NODE, PRIORITY_CLASS
from .._ledger import fields, journal
from .._ledger.journal import Journal
from .._model.feasibility import exclusion, mismatch, no_execute_taints, taint_text, taints_of
from .._model.labels import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, domain_of
from .._model.nodes import UNREACHABLE
from .._model.pods import is_finished, node_of
from .._model.podspec import priority_of, template_of
from .._model.resources.quantity import is_extended
from .._model.resources.requests import usage
from .._model.victims import evicted_by, possible_victims
from .._objects import (
    Obj,
    controller_of,
    dig,
    full_name,
    holds,
    name_of,
    namespace_of,
    some,
    title_of,
    uid_of,
)
from .._sync.view import View

_TOPOLOGY = {ZONE: ZONE, LEGACY_ZONE: ZONE, REGION: REGION, LEGACY_REGION: REGION}
_REACHES_ALL = (
    *("APIService", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"),
    *("ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding"),
)


# Deleting one of these takes more with it than the object that the journal could create again.
_HOLDS_MORE = {
    kinds.NAMESPACE.resource: "all that is in it",
    kinds.DEFINITION.resource: "all objects of that kind",
    kinds.CLAIM.resource: "its volume's data",
    kinds.VOLUME.resource: "its data",
    NODE.resource: "its pods",
}
# Dependents that their owner's controller makes again, once the owner is back.
_MADE_AGAIN = ("Pod", "ReplicaSet", "ControllerRevision", "EndpointSlice")


class Guards:
    """The checks on a change that is about to be made. Each skips the test if it would do harm."""

    def __init__(self, view: View, journal: Journal) -> None:
        self._view, self._journal, self._skip = view, journal, view.settings.skip

    def _foreign_pods(self) -> list[Obj]:
        view = self._view
        view.sync(everything=True)
        return [p for p in view.pods() if not view.owns(p) and node_of(p) and not is_finished(p)]

    def deletions(self, objects: Iterable[Obj]) -> None:
        """Deleting these must lose nothing that the journal or a controller cannot bring back."""
        by_path = {self._view.api.path_of(obj): obj for obj in objects}
        foreign = {path: obj for path, obj in by_path.items() if not self._journal.has_made(path)}
        if not foreign:
            return
        for path in foreign:
            if lost := _HOLDS_MORE.get(paths.parse(path).resource):
                self._skip(
                    f"deleting {path}, which this run did not make, would lose {lost} for good"
                )
        owned = self._dependents(list(foreign.values()))
        if lost := some(title_of(obj) for obj in owned if obj["kind"] not in _MADE_AGAIN):
            self._skip(f"deleting {some(foreign)} would also lose what that owns, for good: {lost}")

    def _dependents(self, owners: Sequence[Obj]) -> list[Obj]:
        """The metadata of all that the garbage collector would delete after them."""
        api, namespace = self._view.api, namespace_of(owners[0])

        def listed(kind: kinds.Kind) -> list[Obj]:
            pages = api.pages(kind.path(namespace), headers=METADATA_ONLY)
            return [item | kind.header for page in pages for item in page["items"]]

        served = [kind for kind in api.served() if kind.namespaced or not namespace]
        try:
            others = [obj for objects in api.each(listed, served) for obj in objects]
        except ApiError as error:
            if error.status != 403:
                raise
            self._skip(
                f"we cannot tell what deleting {title_of(owners[0])} would take with it: {error}"
            )
        by_owner: dict[str, list[Obj]] = {}
        for obj in others:
            for reference in obj["metadata"].get("ownerReferences") or ():
                by_owner.setdefault(reference["uid"], []).append(obj)
        found = list(owners)
        for obj in found:
            found += by_owner.pop(uid_of(obj), [])
        return [obj for obj in found[len(owners) :] if not self._journal.has_made(api.path_of(obj))]

    def recovery(self, entries: list[Obj]) -> None:
        """Another process must be able to undo these, should this one be killed."""
        for path in (journal.path_of(entry) for entry in entries if journal.is_secret(entry)):
            if not self._journal.has_made(path):
                self._skip(
                    f"{path} could not be restored after a crash, because the journal holds "
                    "nothing of a Secret. Use a Secret of the test's own, or the embedded cluster"
                )
        for entry in (e for e in entries if e.get("field") == ["metadata", "ownerReferences"]):
            if not self._journal.has_made(path := journal.path_of(entry)):
                self._skip(f"with other owners, the garbage collector could delete {path} for good")
        changed = some(dict.fromkeys(filter(None, map(journal.path_of, entries))))
        if changed and len(journal.stored([*self._journal.entries, *entries])) > journal.MAX_BYTES:
            self._skip(
                f"{changed} could not be restored after a crash, because the old and new values "
                f"exceed the journal's {journal.MAX_BYTES // 1024} KiB. Use the embedded cluster"
            )

    def nodes(self, edits: Mapping[str, fields.Edits]) -> None:
        """Edits, by node name, must leave real topology, resources and foreign pods alone."""
        earlier = [entry for entry in self._journal.entries if "node" in entry]
        ours = {(e["node"], _TOPOLOGY.get(e["field"][-1], e["field"][-1])) for e in earlier}
        daemon_sets = self._view.api.items(kinds.DAEMON_SET.path())
        daemon_sets = [d for d in daemon_sets if namespace_of(d) not in self._view.namespaces]
        for node in self._view.nodes():
            if not (own := edits.get(name_of(node))):
                continue
            for field, value in own.items():
                if (name_of(node), _TOPOLOGY.get(field[-1], field[-1])) not in ours:
                    self._overwrite(node, field, value)
            original, after = fields.undone(node, earlier), fields.edited(node, own)
            self._taints(node, after)
            for daemon_set in daemon_sets:
                self._daemon(daemon_set, original, node, after)

    def _overwrite(self, node: Obj, field: fields.Field, value: object) -> None:
        name, key = name_of(node), field[-1]
        if field[:2] == ("metadata", "labels") and key in _TOPOLOGY:
            if (present := domain_of(node, key)) not in (None, value):
                self._skip(f"{name} has a real {key} label ({present}), which we never overwrite")
        elif field[0] == "status" and is_extended(key):  # noqa: SIM102
            if dig(node, "status", "capacity", key) not in (None, "0"):
                self._skip(f"{name} really has {key}, which we never overwrite")

    def _residents(self, node: Obj) -> list[Obj]:
        return [pod for pod in self._foreign_pods() if node_of(pod) == name_of(node)]

    def _taints(self, before: Obj, after: Obj) -> None:
        added = [taint for taint in no_execute_taints(after) if taint not in taints_of(before)]
        if holds(before, "Ready") and not holds(after, "Ready"):  # the node controller adds one
            added += [UNREACHABLE, UNREACHABLE | {"key": "node.kubernetes.io/not-ready"}]
        for taint in added:
            if victims := some(map(full_name, evicted_by(taint, self._residents(before)))):
                self._skip(
                    f"{taint_text(taint)} on {name_of(before)} would evict foreign pods: {victims}"
                )

    def _daemon(self, daemon_set: Obj, original: Obj, before: Obj, after: Obj) -> None:
        """A DaemonSet deletes its pod from a node that stops matching, and adds one to a new match.

        A pod that came only through an earlier edit of ours goes with that edit anyway.
        """
        template = daemon_set["spec"]["template"]
        leaves = not mismatch(original, template) and mismatch(after, template)
        arrives = exclusion(before, template) and not exclusion(after, template)
        if not leaves and not arrives:
            return
        residents, uid = self._residents(before), uid_of(daemon_set)
        pods = some(full_name(pod) for pod in residents if controller_of(pod).get("uid") == uid)
        if leaves and pods:
            self._skip(
                f"with these labels on {name_of(before)}, the DaemonSet {full_name(daemon_set)} "
                f"would delete foreign pods: {pods} (its {leaves})"
            )
        if arrives and not pods:
            self.preemption(template, 1, [after])

    def objects(self, wanted: Iterable[Obj]) -> None:
        """Objects that are about to exist must not reach other people's pods."""
        for obj in wanted:
            what = ""
            if NODE.matches(obj) or obj["kind"] in _REACHES_ALL:
                what = obj["kind"]
            elif PRIORITY_CLASS.matches(obj) and obj.get("globalDefault"):
                what = "default PriorityClass"
            if what:
                self._skip(f"a {what}, which affects everybody's pods, needs the embedded cluster")
            if (template := template_of(obj)) and not node_of(template):
                self.preemption(template, obj["spec"].get("replicas") or 1)

    def preemption(self, pod: Obj, count: int, among: Iterable[Obj] = ()) -> None:
        """`count` such pods must preempt no foreign one, on those nodes or else on any."""
        view = self._view
        classes = view.api.items(PRIORITY_CLASS.path())
        wanted = pod["spec"].get("priorityClassName")
        chosen = [
            c for c in classes if (name_of(c) == wanted if wanted else c.get("globalDefault"))
        ]
        if any(each.get("preemptionPolicy") == "Never" for each in chosen):
            return
        priority = max((each["value"] for each in chosen), default=0)

        def lower(pods: Iterable[Obj]) -> list[Obj]:
            return [p for p in pods if priority_of(p) < priority and not view.owns(p)]

        if not priority and not lower(view.pods()):
            return  # the usual case needs no fresh list of all pods
        others = lower(self._foreign_pods())
        nodes = {name_of(node): node for node in among or view.nodes()}
        used = usage(nodes.values(), view.pods(), view.minor)
        if victims := possible_victims(pod, count, others, nodes, used, view.minor):
            self._skip(
                f"a pod of priority {priority} could preempt foreign pods: "
                f"{some(map(full_name, victims))}. Contend for a resource from add_resource() instead"
            )
