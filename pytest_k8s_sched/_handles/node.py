"""One node, and the changes that a test can make to it. All are undone when the test ends."""

import math
from collections.abc import Mapping
from typing import Any

import orjson

from .._actions import fillers
from .._actions.clock import disconnect
from .._actions.devices import add_devices
from .._actions.drain import drain
from .._actions.outage import fail_nodes, require_simulated, set_condition
from .._actions.pools import remove_nodes
from .._errors import InputError, SchedError
from .._kube.kinds import NODE
from .._ledger import fields
from .._ledger.fields import Edits
from .._ledger.node_edits import node_named
from .._model.feasibility import parse_taint, taints_of
from .._model.labels import zone_of
from .._model.nodes import address_of
from .._model.resources.quantity import is_extended, quantity
from .._objects import Obj, annotations_of, reference_to, suggestion
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._waits.waiting import explained
from .workload import Workload

_AVOID = "scheduler.alpha.kubernetes.io/preferAvoidPods"


def _text(values: Mapping[str, str | None]) -> str:
    return ", ".join(f"{key}-" if v is None else f"{key}={v[:60]}" for key, v in values.items())


class Node:
    """One node. It equals its name."""

    def __init__(self, scope: Scope, name: str) -> None:
        self._scope = scope
        self.name: str = name

    def __repr__(self) -> str:
        return f"<Node {self.name}>"

    def __eq__(self, other: object) -> bool:
        return self.name == (other.name if isinstance(other, Node) else other)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def raw(self) -> dict[str, Any]:
        """The node as the API server has it now."""
        return self._scope.api.get(NODE.path(name=self.name))

    @property
    def address(self) -> str:
        """Its first InternalIP."""
        if not (address := address_of(self._cached())):
            raise SchedError(f"{self.name} has no InternalIP address.")
        return address

    @property
    def zone(self) -> str | None:
        """The value of its zone label."""
        return zone_of(self._cached())

    def free(self, resource: str) -> float:
        """What is not yet requested of a resource, in cores, bytes or units."""
        used = fillers.usage_of(self._scope, [self.name])[self.name]
        if resource not in used.allocatable and resource.isalpha():
            raise InputError(f"{resource!r} is no resource{suggestion(resource, used.allocatable)}")
        left = used.free(resource)
        return left / 1000 if resource == "cpu" else left

    def _cached(self) -> Obj:
        self._scope.view.sync()
        return node_named(self._scope.view.cache, self.name)

    def _at_rest(self) -> Obj:
        """The node, once no pod of the test's is still on its way to it."""
        await_consequences(self._scope.view)
        return node_named(self._scope.view.cache, self.name)

    def _edit(self, edits: Edits, description: str) -> None:
        self._scope.write.edit_nodes({self.name: edits}, f"{self.name}: {description}")

    def _edit_metadata(self, section: str, values: Mapping[str, str | None]) -> None:
        if not isinstance(values, Mapping):
            key, _, value = str(values).partition("=")
            raise TypeError(f"{section} are a dict, such as { {key: value} }, not {values!r}")
        for key, value in values.items():
            if not isinstance(value, str | None):
                raise TypeError(
                    f"the value of {key} must be a str, or None to remove it, not {value!r}"
                )
        edits: Edits = {("metadata", section, key): value for key, value in values.items()}
        self._edit(edits, f"{section} {_text(values)}")

    def label(self, labels: Mapping[str, str | None]) -> None:
        """Set labels. A value of None removes one."""
        self._edit_metadata("labels", labels)

    def annotate(self, annotations: Mapping[str, str | None]) -> None:
        """Set annotations. A value of None removes one."""
        self._edit_metadata("annotations", annotations)

    def taint(self, taint: str) -> None:
        """Add a taint, written as "key=value:Effect" or "key:Effect"."""
        parsed = parse_taint(taint)
        self._edit({("spec", "taints", parsed["key"], parsed["effect"]): parsed}, f"taint {taint}")

    def untaint(self, key: str) -> None:
        """Remove the taints with this key."""
        taints = [taint for taint in taints_of(self._cached()) if taint["key"] == key]
        if any(taint["effect"] == "NoExecute" for taint in taints):
            await_consequences(self._scope.view)  # or it is chance whether the taint has evicted
        self._edit({("spec", "taints", key, t["effect"]): None for t in taints}, f"untaint {key}")

    def cordon(self) -> None:
        """Mark it unschedulable."""
        self._scope.write.cordon([self.name], f"{self.name}: cordon")

    def uncordon(self) -> None:
        """Mark it schedulable again."""
        self._scope.write.uncordon([self.name], f"{self.name}: uncordon")

    def drain(self, timeout: float | None = None) -> None:
        """Cordon it and evict the test's pods, within their PDBs. Returns once they are gone."""
        view = self._scope.view
        with explained(view, view.own_workloads, draining=self.name):
            drain(self._scope, self.name, timeout)

    def add_resource(self, name: str, count: int) -> None:
        """Advertise an extended resource."""
        if not is_extended(name):
            raise InputError(f"{name!r} is not an extended resource, such as example.com/widget")
        self._edit(fields.resource(name, str(count)), f"{count} of {name}")

    def add_devices(
        self, driver: str, count: int, attributes: Mapping[str, str | int | bool] | None = None
    ) -> None:
        """Offer DRA devices, in a DeviceClass named after the driver. Each call adds more."""
        require_simulated(self._scope, self._cached(), "add_devices")
        add_devices(self._scope, self.name, driver, count, dict(attributes or {}))

    def condition(self, type: str, status: bool | str = True) -> None:
        """Report a condition, such as MemoryPressure. Returns once its taints have followed."""
        set_condition(self._scope, self._cached(), type, status)

    def remove(self) -> None:
        """Delete the node, and its pods with it."""
        remove_nodes(self._scope, [self._at_rest()])

    def load(self, cpu: float = 0.0, memory: float = 0.0) -> Workload:
        """Add a pod that requests these fractions of the node's allocatable."""
        used = fillers.usage_of(self._scope, [self.name])[self.name]
        requests = {}
        for resource, fraction in (("cpu", cpu), ("memory", memory)):
            if not (is_number := isinstance(fraction, int | float)) or not 0 <= fraction <= 1:
                raise (InputError if is_number else TypeError)(
                    f"{resource} must be a fraction from 0 to 1, not {fraction!r}. For an amount, "
                    f"use namespace.pod(name, node=node, requests={ {resource: fraction} })"
                )
            value = math.floor(round(fraction * used.allocatable[resource], 6))
            if value > max(0, used.free(resource)):
                raise SchedError(
                    f"{self.name} has no room for another {fraction:.0%} of its {resource}: "
                    f"{used.fraction(resource):.0%} is requested already."
                )
            requests[resource] = quantity(resource, value)
        view = self._scope.view
        view.history.note("change", f"{self.name}: load of {cpu:.0%} cpu, {memory:.0%} memory")
        pods = fillers.fill(self._scope, "load", {self.name: [requests]})
        return Workload(self._scope, "the load pods", view.helpers, pods)

    def avoid(self, workload: Workload) -> None:
        """Ask NodePreferAvoidPods to keep the workload's future pods away."""
        workload._owners("avoid", ("ReplicationController", "ReplicaSet", "Deployment"))
        owners = [each.owner for state in workload._states() for each in state.sets or [state]]
        earlier = orjson.loads(annotations_of(self._cached()).get(_AVOID, "{}"))
        entries = earlier.get("preferAvoidPods", [])
        entries += [{"podSignature": {"podController": reference_to(owner)}} for owner in owners]
        self.annotate({_AVOID: orjson.dumps({"preferAvoidPods": entries}).decode()})

    def unavoid(self) -> None:
        """Take back `avoid`."""
        self.annotate({_AVOID: None})

    def fail(self) -> None:
        """Lose the node: its pods are gone at once, and it has no room for others."""
        fail_nodes(self._scope, [self._at_rest()])

    def disconnect(self, seconds: float = 600) -> None:
        """Bring the cluster to where it stands that long after this node went silent."""
        disconnect(self._scope, self._at_rest(), seconds)

    def recover(self) -> None:
        """Bring back a node that failed or was disconnected."""
        require_simulated(self._scope, self._cached(), "recover")
        if (edits := self._scope.innermost.failed.pop(self.name, None)) is None:
            raise SchedError(f"{self.name} has not failed, so it cannot recover.")
        self._edit(edits, "recover")
