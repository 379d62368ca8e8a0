"""A cause in words, and the changes that might cure it, as data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import yaml

from .._model.labels import STANDS_FOR
from .._objects import Obj, annotations_of, name_of, namespace_of, plural

Path = tuple[str | int, ...]
APPEND = "-"  # as the last step of a path
COPIES = ("copies",)  # the path of an edit that adds that many nodes like its target


class Cost(IntEnum):
    """How much of what the author wanted a change gives up."""

    TYPO = 0
    SETTING = 1
    RESIZE = 2
    WEAKEN = 3
    DELETE = 4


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
        if self.path == COPIES:
            return f"add {plural(self.value, 'node')} like {self.target.name}"
        if not self.path:
            gone = self.value is None
            return f"remove {self.target}" if gone else f"add {value_text(self.value)}"
        if self.value is None:
            return f"remove {path_text(self.path)}"
        if self.path[-1] == APPEND:
            return f"add to {path_text(self.path[:-1])}: {value_text(self.value)}"
        return f"{path_text(self.path)}: {value_text(self.value)}"

    def text(self, about: Ref | None) -> str:
        """The edit in words, with the object's name unless that goes without saying."""
        plain = self.path in ((), COPIES) or (about and about.label == self.target.label)
        return str(self) if plain else f"{self.target}: {self}"


@dataclass(frozen=True)
class Proposal:
    """Edits that together might cure something. Nobody has tried them."""

    cost: Cost
    edits: tuple[Edit, ...]
    remark: str = ""  # what it gives up; or, with no edits, what to do by hand

    def __bool__(self) -> bool:
        return bool(self.edits or self.remark)

    def __add__(self, other: "Proposal") -> "Proposal":
        remark = " ".join(dict.fromkeys(filter(None, (self.remark, other.remark))))
        kept = [
            edit for edit in self.edits if not any(_overrides(later, edit) for later in other.edits)
        ]
        return Proposal(max(self.cost, other.cost), (*kept, *other.edits), remark)

    def then(self, other: "Proposal") -> "Proposal":
        """This and a proposal for what it leaves, whose added nodes come on top of these."""
        added = {edit.target: edit.value for edit in self.edits if edit.path == COPIES}
        edits = (
            replace(edit, value=edit.value + added.get(edit.target, 0))
            if edit.path == COPIES
            else edit
            for edit in other.edits
        )
        both = self + replace(other, edits=tuple(edits))
        # Whittling at one field could take every try, so other ways have their turn first.
        again = not added and len(both.edits) == len(self.edits)
        return replace(both, cost=max(both.cost, Cost.WEAKEN)) if again else both

    def lines(self, about: Ref | None) -> Iterator[str]:
        """One line for each edit, and the remark."""
        yield from (edit.text(about) for edit in self.edits)
        if self.remark:
            yield self.remark


def _overrides(later: Edit, edit: Edit) -> bool:
    same = (later.target, later.path) == (edit.target, edit.path)
    return later == edit or (same and edit.path[-1:] != (APPEND,))


def propose(cost: Cost, *edits: Edit, remark: str = "") -> Proposal:
    """A proposal of these edits."""
    return Proposal(cost, edits, remark)


def ranked(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Each proposal once, the least drastic first."""
    distinct = {repr(each.edits or each.remark): each for each in proposals if each}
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
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=2**20)
    return text.strip()[1:-1]
