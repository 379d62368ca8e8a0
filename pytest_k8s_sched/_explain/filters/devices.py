"""Devices that are claimed through dynamic resource allocation."""

import re
from collections.abc import Iterator, Sequence

from ..._model.feasibility import admits
from ..._model.messages import Reason, mentions
from ..._objects import Obj, dig, name_of, plural, some
from ..proposals import Path
from ..subject import Subject
from ..words import listed, near, nearest, verb
from .base import Filter
from .binding import terms_text

_DRIVER = re.compile(r"""\s*device\.driver\s*==\s*["']([^"']+)["']\s*""")


class FixedDeviceClaim(Filter):
    """DynamicResources: a ResourceClaim that is missing, or already allocated."""

    can_probe = False

    def __init__(self, subject: Subject, name: str, why: str, terms: list[Obj] | None) -> None:
        super().__init__(subject)
        self.noun, self._why, nodes = f"its ResourceClaim {name}", why, self.state.nodes
        self.rejected = {n for n in nodes if terms is None or not admits(terms, nodes[n])}

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        yield self._why


class DeviceRequest(Filter):
    """DynamicResources: one request for devices in a ResourceClaim that is not yet allocated."""

    can_probe = False

    def __init__(self, subject: Subject, request: Obj, source: Obj, path: Path) -> None:
        super().__init__(subject)
        state, self.source, self.path = self.state, source, path
        self.class_name, self.count = request["deviceClassName"], request.get("count") or 1
        self.noun = f"its claim for {plural(self.count, 'device')} of class {self.class_name}"
        self.key = self.class_name
        self._kind = (classes := state.named("DeviceClass")).get(self.class_name)
        self.meant = None if self._kind else near(self.class_name, classes)
        selectors = (*(dig(self._kind, "spec", "selectors") or ()), *request.get("selectors", ()))
        rules = [dig(each, "cel", "expression") or "" for each in selectors]
        drivers = {match[1] for rule in rules if (match := _DRIVER.search(rule))}
        self._rules = [" ".join(rule.split()) for rule in rules if not _DRIVER.fullmatch(rule)]
        holders = {
            (result["driver"], result["pool"], result["device"]): claim
            for claim in state.named("ResourceClaim").values()
            for result in dig(claim, "status", "allocation", "devices", "results") or ()
        }
        self._devices: dict[str, list[tuple[Obj, Obj | None]]] = {name: [] for name in state.nodes}
        for spec in (each["spec"] for each in state.named("ResourceSlice").values()):
            if self._kind and (not drivers or spec["driver"] in drivers):
                found = [
                    (device, holders.get((spec["driver"], spec["pool"]["name"], device["name"])))
                    for device in spec.get("devices") or ()
                ]
                terms = dig(spec, "nodeSelector", "nodeSelectorTerms") or []
                for name in [spec["nodeName"]] if spec.get("nodeName") else state.nodes:
                    if name in state.nodes and admits(terms, state.nodes[name]):
                        self._devices[name] += found
        self.rejected = {name for name in state.nodes if len(self.free(name)) < self.count}
        # Only the scheduler evaluates CEL. If it turns down nodes that have enough devices, the
        # selector is to blame, unless a taint or a constraint that we do not model could be.
        if self._rules and mentions(state.message_for(subject.pod), Reason.NO_DEVICES):
            tainted = any(d.get("taints") for each in self._devices.values() for d, _ in each)
            constrained = dig(source["spec"].get("spec", source["spec"]), "devices", "constraints")
            if not (tainted or constrained or state.named("DeviceTaintRule")):
                self.rejected = set(state.nodes)

    def free(self, node: str) -> list[Obj]:
        """The node's devices of that class that no claim holds."""
        return [device for device, holder in self._devices[node] if not holder]

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        best = max(nodes, key=lambda node: (len(self.free(node)), len(self._devices[node])))
        spare, having = self.free(best), [n for n, found in self._devices.items() if found]
        if not self._kind:
            yield "there is no such DeviceClass" + nearest(self.meant)
        elif not having:
            yield "no ResourceSlice offers such a device"
        elif not self._devices[best]:
            yield f"only {listed(having)} {verb(having, 'has', 'have')} such devices"
        elif len(spare) >= self.count:
            yield f"too few free devices meet the selector {some(self._rules, 2, ' and ')}"
            attributes = (spare[0].get("basic") or spare[0]).get("attributes") or {}
            texts = some(f"{key}={next(iter(value.values()))}" for key, value in attributes.items())
            yield f"On {best}, {spare[0]['name']} is free and has {texts or 'no attributes'}."
        else:
            users = {
                user["name"]
                for _, claim in self._devices[best]
                for user in dig(claim, "status", "reservedFor") or ()
            }
            held = f", and {listed(sorted(users))} {verb([*users], 'holds', 'hold')} the rest"
            most = f"the most that one has free is {len(spare)} of {len(self._devices[best])}"
            yield f"{most}, on {best}{held if users else ''}"


def claims(subject: Subject) -> Iterator[Filter]:
    """The filters of the pod's resourceClaims."""
    state, namespace = subject.state, subject.namespace
    for entry in subject.spec.get("resourceClaims") or ():
        entry = entry | entry.get("source", {})
        direct = entry.get("resourceClaimName")
        kind = "ResourceClaim" if direct else "ResourceClaimTemplate"
        name, known = direct or entry["resourceClaimTemplateName"], state.named(kind, namespace)
        if not (source := known.get(name)):
            why = f"there is no {kind} {name}" + nearest(near(name, known))
            yield FixedDeviceClaim(subject, entry["name"], why, None)
        elif allocation := dig(source, "status", "allocation"):
            terms = dig(allocation, "nodeSelector", "nodeSelectorTerms") or []
            why = f"it is allocated at {terms_text(terms)}"
            yield FixedDeviceClaim(subject, name_of(source), why, terms)
        else:
            root = ("spec",) if direct else ("spec", "spec")
            for index, request in enumerate(dig(source, *root, "devices", "requests") or ()):
                path: Path = (*root, "devices", "requests", index)
                if "exactly" in request:
                    path, request = (*path, "exactly"), request["exactly"]
                if "deviceClassName" in request:
                    yield DeviceRequest(subject, request, source, path)
