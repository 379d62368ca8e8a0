"""A cause in words, and the changes that might cure it, as data."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from .._model.feasibility import taints_of
from .._model.labels import BARRIER, HOSTNAME, STANDS_FOR, ZONE
from .._objects import Obj, annotations_of, labels_of, name_of, namespace_of, plural

Path = tuple[str | int, ...]
APPEND = "-"  # as the last step of a path
# The kinds of an edit's target that are no objects of the cluster. An edit of a configuration
# names a profile, and its path is a plugin and then a field of that plugin's arguments.
SCHEDULER, POLICY, COMMAND = "KubeSchedulerConfiguration", "DeschedulerPolicy", "Command"


class Cost(IntEnum):
    """How much of what the owner wanted a change gives up. The cheapest cure is tried first."""

    TYPO = 0
    SETTING = 1
    CAPACITY = 2  # more or larger nodes, more quota, more replicas of what has no state
    TRADE_OFF = 3  # changes the application, or weakens a guarantee
    LAST_RESORT = 4  # gives a wish up, so it is never offered beside another cure


@dataclass(frozen=True)
class Ref:
    """Names an object that the user wrote."""

    kind: str
    namespace: str
    name: str

    @classmethod
    def to(cls, obj: Obj) -> "Ref":
        """That object, or the one that it stands in for on a twin."""
        kind, _, name = annotations_of(obj).get(STANDS_FOR, "").partition("/")
        return cls(kind or obj["kind"], namespace_of(obj), name or name_of(obj))

    @classmethod
    def of_label(cls, label: str) -> "Ref":
        """The reverse of `label`."""
        *namespace, kind, name = label.split("/")
        return cls(kind, "".join(namespace), name)

    @property
    def label(self) -> str:
        """How results name it: "shop/deployment/web"."""
        return f"{self.namespace}/{self}".lstrip("/")

    def __str__(self) -> str:
        return f"{self.kind.lower()}/{self.name}"


@dataclass(frozen=True)
class Edit:
    """A change to one field. A value of None removes it, and an empty path is the whole object."""

    target: Ref
    path: Path
    value: Any

    def __str__(self) -> str:
        if self.target.kind == COMMAND:
            return f"{self.path[0]} {self.value}"
        if not self.path:
            gone = self.value is None
            return f"remove {self.target}" if gone else f"add {value_text(self.value)}"
        if self.value is None:
            return f"remove {path_text(self.path)}"
        if self.path[-1] == APPEND:
            return f"add to {path_text(self.path[:-1])}: {value_text(self.value)}"
        return f"{path_text(self.path)}: {value_text(self.value)}"

    def overrides(self, other: "Edit") -> bool:
        """Whether nothing is left of the other once this is made."""
        same = (self.target.label, self.path) == (other.target.label, other.path)
        return same and (self.value == other.value or self.path[-1:] != (APPEND,))

    def text(self, about: Ref | None) -> str:
        """The edit in words, with the object's name unless that goes without saying."""
        is_own = about and about.label == self.target.label
        plain = is_own or not self.path or self.target.kind == COMMAND
        return str(self) if plain else f"{self.target}: {self}"


@dataclass(frozen=True)
class NewNodes:
    """At least `count` more nodes like an existing one, but for these sizes and labels."""

    like: Obj = field(repr=False)
    count: int
    sizes: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    zones: Sequence[str] = ()  # any of them will do, and so will any at all if there are none

    def node(self, name: str) -> Obj:
        """One of them, as a manifest."""
        old = labels_of(self.like)
        labels = {k: v for k, v in old.items() if k != BARRIER and not k.startswith("beta.")}
        if ZONE in self.labels:  # CSI drivers have zone labels of their own
            labels |= {key: self.labels[ZONE] for key in labels if key.endswith("/zone")}
        taints = [t for t in taints_of(self.like) if not t["key"].startswith("node.kubernetes.io/")]
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {**labels, **self.labels, HOSTNAME: name}},
            "spec": {"taints": taints},
            "status": {"allocatable": {**self.like["status"]["allocatable"], **self.sizes}},
        }

    def __str__(self) -> str:
        nodes = plural(self.count, "larger node" if self.sizes else "node")
        what = f"add {nodes} like" if self.count else "enlarge the nodes like"
        changes = {**self.sizes, **self.labels}
        return f"{what} {name_of(self.like)}" + (f", with {value_text(changes)}" if changes else "")


@dataclass(frozen=True)
class Proposal:
    """Changes that together might cure something. With none, it is advice that cannot be tried."""

    cost: Cost = Cost.TYPO
    edits: tuple[Edit, ...] = ()
    nodes: tuple[NewNodes, ...] = ()
    remarks: tuple[str, ...] = ()  # the price of each lever, or the advice
    levers: frozenset[object] = frozenset()  # those that it pulls, by cost and what they change

    @property
    def is_advice(self) -> bool:
        """Whether it has to be done by hand."""
        return not (self.edits or self.nodes)

    def _places(self) -> set[object]:
        """The fields that it sets, the items that it appends and the sorts of node that it adds."""
        fields = ((e.target.label, str(e) if APPEND in e.path else e.path) for e in self.edits)
        return {*fields, *(repr((new.sizes, new.labels)) for new in self.nodes)}

    def is_variant_of(self, other: "Proposal") -> bool:
        """Whether one of the two changes all that the other does, and so is no other way."""
        fewer, more = sorted((self._places(), other._places()), key=len)
        return bool(fewer) and fewer <= more

    def __add__(self, other: "Proposal") -> "Proposal":
        kept = (e for e in self.edits if not any(later.overrides(e) for later in other.edits))
        return Proposal(
            max(self.cost, other.cost),
            (*kept, *other.edits),
            (*self.nodes, *other.nodes),
            tuple(dict.fromkeys((*self.remarks, *other.remarks))),
            self.levers | other.levers,
        )

    def price(self) -> Iterator[str]:
        """The line that says what it costs. Mending a typo costs nothing, and has none."""
        if self.is_advice:
            yield " ".join(self.remarks)
        elif self.remarks:
            title = "Trade-off" if self.cost >= Cost.TRADE_OFF else "Price"
            yield f"{title}: {' '.join(self.remarks)}"

    def lines(self, about: Ref | None) -> list[str]:
        """One line for each change, and the price."""
        return [*(edit.text(about) for edit in self.edits), *map(str, self.nodes), *self.price()]


def ranked(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Each proposal once, the cheapest first, and without those that are empty."""
    distinct = {"\n".join(each.lines(None)): each for each in proposals if each != Proposal()}
    return sorted(distinct.values(), key=lambda each: each.cost)


@dataclass(frozen=True)
class Cause:
    """Why something is wrong, in sentences, with the changes that might cure it."""

    lines: Sequence[str] = ()
    proposals: Sequence[Proposal] = ()
    # The rules at fault, without the names of pods and nodes. Two causes with the same are alike.
    blames: frozenset[str] = frozenset()
    proof: str = ""  # what the scheduler confirmed
    doubt: str = ""  # why it could not be asked

    def __bool__(self) -> bool:
        return bool(self.lines)

    def __add__(self, other: "Cause") -> "Cause":
        return Cause(
            list(dict.fromkeys([*self.lines, *other.lines])),
            ranked([*self.proposals, *other.proposals]),
            self.blames | other.blames,
            self.proof or other.proof,
            self.doubt or other.doubt,
        )

    def text(self, about: Ref | None = None) -> str:
        """The cause and its first proposal for a test's failure, where no cure is tried."""
        lines = [*self.lines, *filter(None, [self.proof, self.doubt])]
        if self.proposals:
            lines += ["Cure, untried:", *(f"  {line}" for line in self.proposals[0].lines(about))]
        return "\n".join(lines)


def path_text(path: Sequence[str | int]) -> str:
    """A field's path, such as spec.containers[0].name."""
    steps = (
        f".{step}" if re.fullmatch(r"[A-Za-z][\w-]*", str(step)) else f"[{step!r}]" for step in path
    )
    return "".join(steps).removeprefix(".")


def value_text(value: Any) -> str:
    """YAML on one line."""
    import yaml

    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=2**20)
    return text.strip()[1:-1]
