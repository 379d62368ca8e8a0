"""PersistentVolumeClaims (PVCs), and the nodes that their volumes can reach."""

from collections.abc import Iterator, Mapping, Sequence

from ..._model.feasibility import admits, exclusion, is_cordoned
from ..._model.labels import SELECTED_NODE, STAND_IN
from ..._model.nodes import is_open
from ..._model.podspec import claims_by_volume, claims_of
from ..._objects import Obj, annotations_of, dig, is_terminating, name_of, namespace_of
from ..proposals import Cost, Edit, Proposal, Ref, propose
from ..subject import Subject
from ..words import listed, near
from .base import Filter
from .binding import Mismatch, is_local, mismatch_text, mismatches, place_of, reaches, terms_text

LATE_BINDING = "WaitForFirstConsumer"
_STATIC = "kubernetes.io/no-provisioner"


def _is_templated(claim: Obj) -> bool:
    """Whether a StatefulSet made the PVC. A person may have made one of the same name."""
    return any(
        each.get("manager") == "kube-controller-manager"
        and "f:accessModes" in (dig(each, "fieldsV1", "f:spec") or ())
        for each in claim["metadata"].get("managedFields") or ()
    )


class VolumeBinding(Filter):
    """VolumeBinding, VolumeZone and VolumeRestrictions: where one PVC can be mounted."""

    needs_own_labels = True

    def __init__(self, subject: Subject, index: int, name: str) -> None:
        super().__init__(subject)
        self.key = self._index = index
        self._claim_name, self.noun = name, f"its PVC {name}"
        self._cures: list[Proposal] = []
        self._why, self._volume = "", Obj()
        claims = self.state.named("PersistentVolumeClaim", subject.namespace)
        self._claim = claim = claims.get(name, {})
        volumes = self.state.named("PersistentVolume")
        if not claim:
            self._refuse(f"namespace {subject.namespace} has no such PersistentVolumeClaim")
            if meant := near(name, claims):
                self._why += f". The nearest is {meant}"
                path = ("volumes", index, "persistentVolumeClaim", "claimName")
                self._cures.append(propose(Cost.TYPO, subject.edit(*path, to=meant)))
            self._cures.append(propose(Cost.SETTING, remark=f"Create the PVC {name}."))
        elif is_terminating(claim):
            self._refuse("it is being deleted")
        elif "ReadWriteOncePod" in claim["spec"].get("accessModes", ()) and (
            users := self._users()
        ):
            self._refuse(f"it is ReadWriteOncePod, and {self.locations(users)} uses it")
            self._cures += self.fewer_replicas()
        elif dig(claim, "status", "phase") == "Bound":
            self.comes_first = True  # the data is where it is
            self._volume = volume = volumes.get(claim["spec"]["volumeName"], {})
            self.names_nodes = is_local(volume)
            self._why = f"its volume {claim['spec']['volumeName']} is tied to {place_of(volume)}"
            self.rejected = {n for n, node in self.state.nodes.items() if not reaches(volume, node)}
        else:
            self._unbound(volumes)

    def _refuse(self, why: str) -> None:
        self._why, self.rejected = why, set(self.state.nodes)

    def _users(self) -> list[Obj]:
        return [
            pod
            for pod in self.state.placed
            if namespace_of(pod) == self.subject.namespace and self._claim_name in claims_of(pod)
        ]

    def _edit(self, *path: str, to: object) -> Edit:
        """Of the claim, or of the template that it was made from."""
        subject = self.subject
        for i, each in enumerate(subject.workload.owner["spec"].get("volumeClaimTemplates") or ()):
            named = self._claim_name == f"{name_of(each)}-{name_of(subject.pod)}"
            if named and _is_templated(self._claim):
                return Edit(subject.ref, ("spec", "volumeClaimTemplates", i, "spec", *path), to)
        if "ephemeral" in subject.spec["volumes"][self._index]:
            root = ("volumes", self._index, "ephemeral", "volumeClaimTemplate", "spec")
            return subject.edit(*root, *path, to=to)
        return Edit(Ref.to(self._claim), ("spec", *path), to)

    def _in_reach(self, volumes: list[Obj]) -> str | None:
        usable = [n for n in self.state.nodes.values() if not exclusion(n, self.subject.pod)]
        return next((name_of(v) for v in volumes if any(reaches(v, n) for n in usable)), None)

    def _unbound(self, volumes: Mapping[str, Obj]) -> None:
        spec, nodes = self._claim["spec"], self.state.nodes
        name, classes = spec.get("storageClassName"), self.state.named("StorageClass")
        kind = classes.get(name or "", {})
        if wanted := spec.get("volumeName"):
            volume = volumes.get(wanted)
            why = mismatch_text(mismatches(self._claim, volume)) if volume else "does not exist"
            return self._refuse(f"it names the volume {wanted}, which {why or 'is not yet bound'}")
        gaps = {each: list(mismatches(self._claim, volumes[each])) for each in volumes}
        fitting = [volumes[each] for each in volumes if not gaps[each]]
        late = kind.get("volumeBindingMode") == LATE_BINDING
        served = kind and kind["provisioner"] != _STATIC and not spec.get("selector")
        if late and served:
            terms = [
                {"matchExpressions": [r | {"operator": "In"} for r in t["matchLabelExpressions"]]}
                for t in kind.get("allowedTopologies") or ()
            ]
            self._why = f"StorageClass {name} makes volumes only at {terms_text(terms)}"
            self.rejected = {n for n, node in nodes.items() if not admits(terms, node)}
        elif SELECTED_NODE in annotations_of(self._claim) and (best := self._in_reach(fitting)):
            self._refuse(
                f"the volume {best} suits it, but the scheduler chose a node which that does not "
                f"reach, and asked StorageClass {name} for a new one. None is ever made for a PVC "
                "with a selector, and the choice of node is chance"
            )
            self._cures.append(propose(Cost.SETTING, self._edit("volumeName", to=best)))
        elif late and fitting:
            places = listed(sorted(set(map(place_of, fitting))), joint="or")
            self._why = f"the free volumes of class {name} are tied to {places}"
            self.rejected = {n for n in nodes if not any(reaches(v, nodes[n]) for v in fitting)}
            remark = f"Let the pod run at {places}, or add a PersistentVolume where it may run."
            self._cures.append(propose(Cost.WEAKEN, remark=remark))
        elif served:
            self._refuse(f"it is unbound, and {kind['provisioner']} has made no volume for it")
        else:
            self._no_volume(name, kind, volumes, gaps)
        return None

    def _no_volume(
        self,
        name: str | None,
        kind: Obj,
        volumes: Mapping[str, Obj],
        gaps: dict[str, list[Mismatch]],
    ) -> None:
        known = self.state.named("StorageClass")
        classes = [each for each in known if known[each]["provisioner"] != STAND_IN]
        selective = bool(self._claim["spec"].get("selector"))
        if selective and kind.get("provisioner") != _STATIC:
            self._refuse("it is unbound, and no volume is ever made for a PVC with a selector")
        elif kind:
            self._refuse(f"it is unbound, and StorageClass {name} makes no volumes")
        elif name:
            self._refuse(f"it is unbound, and there is no StorageClass {name}")
        else:
            self._refuse("it is unbound, and has no storageClassName, nor got a default one")
        if selective:
            remark = "It then gets any volume that fits, or a new and empty one."
            self._cures.append(propose(Cost.DELETE, self._edit("selector", to=None), remark=remark))
        elif not kind and (meant := near(name or "", classes) or next(iter(classes), None)):
            self._why += f" (there is {meant})"
            self._cures.append(propose(Cost.TYPO, self._edit("storageClassName", to=meant)))

        def differs(volume: str, field: str) -> bool:
            return any(each.path == (field,) for each in gaps[volume])

        def distance(volume: str) -> tuple[int, ...]:
            """Labels say whose data it is, so they weigh most."""
            fields = (differs(volume, each) for each in ("selector", "storageClassName"))
            return *fields, "claimRef" in volumes[volume]["spec"], len(gaps[volume])

        if gaps and (flaws := gaps[best := min(gaps, key=distance)]):
            self._why += f". The nearest volume, {best}, {mismatch_text(flaws)}"
            if all(each.path for each in flaws):
                edits = (self._edit(*each.path, to=each.value) for each in flaws)
                doubt = f"Only if {best} holds its data." if differs(best, "selector") else ""
                self._cures.append(propose(Cost.SETTING, *edits, remark=doubt))
        self._cures.append(propose(Cost.RESIZE, remark="Add a PersistentVolume that suits it."))

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        yield self._why

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        yield from self._cures
        if not self._volume:
            return
        reached = {n: node for n, node in self.state.nodes.items() if n not in self.rejected}
        if drained := [n for n, node in reached.items() if is_cordoned(node)]:
            yield from self.more_nodes(drained[0], self.subject.missing)
        name = self._claim["spec"].get("storageClassName")
        kind = self.state.named("StorageClass").get(name or "")
        remark = f"That makes PVC {self._claim_name} anew where the pod runs: copy its data first."
        early = (
            kind
            and kind["provisioner"] != _STATIC
            and kind.get("volumeBindingMode") != LATE_BINDING
        )
        if kind and early and any(map(is_open, reached.values())):
            yield propose(
                Cost.WEAKEN,
                Edit(Ref.to(kind), ("volumeBindingMode",), LATE_BINDING),
                Edit(Ref.to(self._claim), ("spec", "volumeName"), None),
                Edit(Ref.to(self._volume), (), None),
                remark=remark,
            )
        place = place_of(self._volume)
        remark = (
            f"Copy the data of PVC {self._claim_name} to a volume that {nodes[0]} can reach, "
            f"or have a node at {place} that suits the pod."
        )
        yield propose(Cost.WEAKEN, remark=remark)

    def add_to_probe(self, spec: Obj) -> None:
        volume = {"persistentVolumeClaim": {"claimName": self._claim_name}}
        spec.setdefault("volumes", []).append(volume | {"name": f"claim-{self._index}"})


class VolumeLimit(Filter):
    """NodeVolumeLimits: how many volumes of one driver a node can attach."""

    can_probe = False

    def __init__(self, subject: Subject, driver: str, limits: dict[str, int]) -> None:
        super().__init__(subject)
        self.noun, self._limits = f"the limit on attached volumes of {driver}", limits
        self._held = {
            node: {
                v for pod in self.state.pods_by_node[node] for v in _attached(subject, pod, driver)
            }
            for node in limits
        }
        self._own = _attached(subject, subject.pod, driver)
        self.rejected = {n for n, limit in limits.items() if len(self._held[n] | self._own) > limit}

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        node = nodes[0]
        held, limit = len(self._held[node]), self._limits[node]
        yield f"{node} has {held} of the {limit} that its CSINode allows, and it needs {len(self._own)}"

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        yield from self.more_nodes(nodes[0], max(self._limits[nodes[0]] // len(self._own), 1))
        yield from self.fewer_replicas()


def _attached(subject: Subject, pod: Obj, driver: str) -> set[tuple[str, str]]:
    state, found = subject.state, set()
    for name in claims_of(pod):
        spec = dig(state.named("PersistentVolumeClaim", namespace_of(pod)), name, "spec") or {}
        volume = state.named("PersistentVolume").get(spec.get("volumeName", ""))
        kind = state.named("StorageClass").get(spec.get("storageClassName", ""))
        if (dig(volume, "spec", "csi", "driver") or dig(kind, "provisioner")) == driver:
            found.add((namespace_of(pod), name))
    return found


def claims(subject: Subject) -> Iterator[Filter]:
    """A filter for each of the pod's PVCs, and for each CSI driver that they use."""
    if not (own := claims_by_volume(subject.pod).items()):
        return
    yield from (VolumeBinding(subject, index, name) for index, name in own)
    limits: dict[str, dict[str, int]] = {}
    for name, each in subject.state.named("CSINode").items():
        for driver in each["spec"].get("drivers") or ():
            if name in subject.state.nodes and (limit := dig(driver, "allocatable", "count")):
                limits.setdefault(driver["name"], {})[name] = limit
    for driver, known in limits.items():
        if _attached(subject, subject.pod, driver):
            yield VolumeLimit(subject, driver, known)
