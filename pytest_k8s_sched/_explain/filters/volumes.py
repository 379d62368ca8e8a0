"""PersistentVolumeClaims (PVCs), and the nodes that their volumes can reach."""

from collections.abc import Iterator, Sequence

from ..._model.feasibility import admits, exclusion
from ..._model.labels import SELECTED_NODE, STAND_IN
from ..._model.nodes import is_open
from ..._model.podspec import claims_by_volume, claims_of
from ..._model.state import ClusterState
from ..._objects import Obj, annotations_of, dig, is_terminating, name_of, namespace_of
from ..proposals import Edit, Ref
from ..subject import Subject
from ..words import listed, near, nearest
from . import binding
from .base import Filter
from .binding import Mismatch, mismatch_text, mismatches, place_of, reaches, terms_text

LATE_BINDING = "WaitForFirstConsumer"
STATIC = "kubernetes.io/no-provisioner"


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
        self.key = self.index = index
        self.claim_name, self.noun = name, f"its PVC {name}"
        self.meant_claim: str | None = None
        self.meant_class: str | None = None
        self.suiting: str | None = None  # a free volume that a provisioner keeps it from
        self.nearest: tuple[str, list[Mismatch]] | None = None  # a volume that does not suit it
        self.lacks_volume = False  # none suits it where the pod may run, and none will be made
        self._why, self.volume = "", Obj()
        claims = self.state.named("PersistentVolumeClaim", subject.namespace)
        self.claim = claim = claims.get(name, {})
        if not claim:
            self.meant_claim = near(name, claims)
            why = f"namespace {subject.namespace} has no such PersistentVolumeClaim"
            self._refuse(why + nearest(self.meant_claim))
        elif is_terminating(claim):
            self._refuse("it is being deleted")
        elif users := self._exclusive_users():
            self._refuse(f"it is ReadWriteOncePod, and {self.locations(users)} uses it")
        elif dig(claim, "status", "phase") == "Bound":
            self.comes_first = True  # the data is where it is
            self.volume = volume = binding.volume_of(self.state, claim)
            self._why = f"its volume {claim['spec']['volumeName']} is tied to {place_of(volume)}"
            self.rejected = {n for n, node in self.state.nodes.items() if not reaches(volume, node)}
        else:
            self._unbound()

    def _refuse(self, why: str) -> None:
        self._why, self.rejected = why, set(self.state.nodes)

    def _exclusive_users(self) -> list[Obj]:
        """The pods that have the PVC, if only one may."""
        if "ReadWriteOncePod" not in self.claim["spec"].get("accessModes", ()):
            return []
        pods = (pod for pod in self.state.placed if namespace_of(pod) == self.subject.namespace)
        return [pod for pod in pods if self.claim_name in claims_of(pod)]

    def edit(self, *path: str, to: object) -> Edit:
        """A change to the PVC, or to the template that it was made from."""
        subject = self.subject
        for i, each in enumerate(subject.workload.owner["spec"].get("volumeClaimTemplates") or ()):
            named = self.claim_name == f"{name_of(each)}-{name_of(subject.pod)}"
            if named and _is_templated(self.claim):
                return Edit(subject.ref, ("spec", "volumeClaimTemplates", i, "spec", *path), to)
        if "ephemeral" in subject.spec["volumes"][self.index]:
            root = ("volumes", self.index, "ephemeral", "volumeClaimTemplate", "spec")
            return subject.edit(*root, *path, to=to)
        return Edit(Ref.to(self.claim), ("spec", *path), to)

    def _in_reach(self, volumes: list[Obj]) -> str | None:
        usable = [n for n in self.state.nodes.values() if not exclusion(n, self.subject.pod)]
        return next((name_of(v) for v in volumes if any(reaches(v, n) for n in usable)), None)

    def _unbound(self) -> None:
        spec, nodes = self.claim["spec"], self.state.nodes
        name, kind = spec.get("storageClassName"), binding.class_of(self.state, self.claim)
        volumes = self.state.named("PersistentVolume")
        gaps = {each: list(mismatches(self.claim, volumes[each])) for each in volumes}
        fitting = [volumes[each] for each in volumes if not gaps[each]]
        late = kind.get("volumeBindingMode") == LATE_BINDING
        served = kind and kind["provisioner"] != STATIC and not spec.get("selector")
        if wanted := spec.get("volumeName"):
            why = mismatch_text(gaps[wanted]) if wanted in gaps else "does not exist"
            self._refuse(f"it names the volume {wanted}, which {why or 'is not yet bound'}")
        elif late and served:
            terms = [
                {"matchExpressions": [r | {"operator": "In"} for r in t["matchLabelExpressions"]]}
                for t in kind.get("allowedTopologies") or ()
            ]
            self._why = f"StorageClass {name} makes volumes only at {terms_text(terms)}"
            self.rejected = {n for n, node in nodes.items() if not admits(terms, node)}
        elif SELECTED_NODE in annotations_of(self.claim) and (best := self._in_reach(fitting)):
            self._refuse(
                f"the volume {best} suits it, but the scheduler chose a node which that does not "
                f"reach, and asked StorageClass {name} for a new one. None is ever made for a PVC "
                "with a selector, and the choice of node is chance"
            )
            self.suiting = best
        elif late and fitting:
            places = listed(sorted(set(map(place_of, fitting))), joint="or")
            self._why = f"the free volumes of class {name} are tied to {places}"
            self.rejected = {n for n in nodes if not any(reaches(v, nodes[n]) for v in fitting)}
            self.lacks_volume = True
        elif served:
            self._refuse(f"it is unbound, and {kind['provisioner']} has made no volume for it")
        else:
            self._no_volume(name, kind, gaps)

    def _no_volume(self, name: str | None, kind: Obj, gaps: dict[str, list[Mismatch]]) -> None:
        """For a PVC that no volume suits, and that its StorageClass `name` makes none for."""
        known, volumes = self.state.named("StorageClass"), self.state.named("PersistentVolume")
        classes = [each for each in known if known[each]["provisioner"] != STAND_IN]
        selective = bool(self.claim["spec"].get("selector"))
        if selective and kind.get("provisioner") != STATIC:
            self._refuse("it is unbound, and no volume is ever made for a PVC with a selector")
        elif kind:
            self._refuse(f"it is unbound, and StorageClass {name} makes no volumes")
        elif name:
            self._refuse(f"it is unbound, and there is no StorageClass {name}")
        else:
            self._refuse("it is unbound, and has no storageClassName, nor got a default one")
        self.lacks_volume = True
        if not (selective or kind) and classes:
            self.meant_class = near(name or "", classes) or classes[0]
            self._why += f" (there is {self.meant_class})"

        def distance(volume: str) -> tuple[int, ...]:
            """Labels say whose data it is, so they weigh most."""
            fields = [each.path for each in gaps[volume]]
            is_taken = "claimRef" in volumes[volume]["spec"]
            return ("selector",) in fields, ("storageClassName",) in fields, is_taken, len(fields)

        if gaps and (flaws := gaps[best := min(gaps, key=distance)]):
            self._why += f". The nearest volume, {best}, {mismatch_text(flaws)}"
            self.nearest = best, flaws

    @property
    def early_class(self) -> Obj | None:
        """The StorageClass, if it made the volume before the pod had a node, out of its reach."""
        kind = binding.class_of(self.state, self.claim) if self.volume else None
        if not kind or kind["provisioner"] == STATIC or kind["volumeBindingMode"] == LATE_BINDING:
            return None
        reached = (node for name, node in self.state.nodes.items() if name not in self.rejected)
        return kind if any(map(is_open, reached)) else None

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        yield self._why
        if kind := self.early_class:
            yield (
                f"StorageClass {name_of(kind)} has volumeBindingMode: Immediate, so it makes a "
                "volume without regard to where the pod may run."
            )

    def add_to_probe(self, spec: Obj) -> None:
        volume = {"persistentVolumeClaim": {"claimName": self.claim_name}}
        spec.setdefault("volumes", []).append(volume | {"name": f"claim-{self.index}"})


class VolumeLimit(Filter):
    """NodeVolumeLimits: how many volumes of one driver a node can attach."""

    can_probe = False

    def __init__(self, subject: Subject, driver: str, limits: dict[str, int]) -> None:
        super().__init__(subject)
        self.noun, self._limits = f"the limit on attached volumes of {driver}", limits
        self._held = {n: _attached(self.state, self.state.pods_by_node[n], driver) for n in limits}
        self._own = _attached(self.state, [subject.pod], driver)
        self.rejected = {n for n, limit in limits.items() if len(self._held[n] | self._own) > limit}

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        node = nodes[0]
        held, limit = len(self._held[node]), self._limits[node]
        yield f"{node} has {held} of the {limit} that its CSINode allows, and it needs {len(self._own)}"


def _attached(state: ClusterState, pods: Sequence[Obj], driver: str) -> set[tuple[str, str]]:
    """The namespace and name of each PVC of these pods whose volume that CSI driver attaches."""

    def driver_of(namespace: str, name: str) -> object:
        claim = state.named("PersistentVolumeClaim", namespace).get(name)
        own = dig(binding.volume_of(state, claim), "spec", "csi", "driver")
        return own or binding.class_of(state, claim).get("provisioner")

    used = {(namespace_of(pod), name) for pod in pods for name in claims_of(pod)}
    return {each for each in used if driver_of(*each) == driver}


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
        if _attached(subject.state, [subject.pod], driver):
            yield VolumeLimit(subject, driver, known)
