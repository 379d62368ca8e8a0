"""Which trials the user's flags ask for, and which nodes those name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..._errors import InputError
from ..._model.labels import meets
from ..._objects import Obj, labels_of, name_of, some, suggestion
from ..findings import Trial

_REQUIREMENT = re.compile(
    r"\s*(?:!\s*(?P<absent>[\w./-]+)|(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?)\s*"
)


def _requirements(selector: str) -> list[Obj]:
    found = []
    for part in re.split(r",(?![^(]*\))", selector):
        if not (match := _REQUIREMENT.fullmatch(part)):
            raise InputError(
                f"{selector!r} is not a label selector, such as tier=spot or 'tier in (a,b),!gpu'"
            )
        text = match["value"] if match["sign"] else match["values"]
        if text is None:
            operator = "DoesNotExist" if match["absent"] else "Exists"
        else:
            operator = "NotIn" if (match["sign"] or match["word"]) in ("!=", "notin") else "In"
        values = [value.strip() for value in (text or "").split(",")]
        found.append(
            {"key": match["absent"] or match["key"], "operator": operator, "values": values}
        )
    return found


def named(trial: Trial, nodes: Sequence[Obj]) -> list[str]:
    """The nodes that a trial of the kind `lose` or `remove` takes away."""
    if trial.kind == "remove":
        present = set(map(name_of, nodes))
        return [name for name in trial.target.split(",") if name in present]
    wanted = _requirements(trial.target)
    return [name_of(node) for node in nodes if all(meets(r, labels_of(node)) for r in wanted)]


def _nearest(selector: str, nodes: Sequence[Obj]) -> str:
    pairs = sorted({pair for node in nodes for pair in labels_of(node).items()})
    for each in _requirements(selector):
        key = each["key"]
        if any(meets(each, labels_of(node)) for node in nodes):
            continue
        if values := [value for name, value in pairs if name == key]:
            close = suggestion(each["values"][0], values)
            return f"{close}. The nodes have {key} = {some(values, 10)}"
        tails = [f"{k}={v}" for k, v in pairs if key in (k.rpartition("/")[2], v)]
        tails.sort(key=lambda text: not text.endswith(f"={each['values'][0]}"))
        return f" (did you mean {tails[0]!r}?)" if tails else suggestion(key, dict(pairs))
    return ""


def require_targets(trials: Sequence[str | Trial], nodes: Sequence[Obj]) -> None:
    names = list(map(name_of, nodes))
    for trial in (each for each in trials if isinstance(each, Trial)):
        if trial.kind == "lose" and not named(trial, nodes):
            raise InputError(
                f"--lose {trial.target} matches no node{_nearest(trial.target, nodes)}"
            )
        for name in trial.target.split(",") if trial.kind == "remove" else ():
            if name not in names:
                hint = suggestion(name, names) or f". There are: {some(names, 10)}"
                raise InputError(f"--remove-nodes: there is no node {name!r}{hint}")


@dataclass(frozen=True)
class Flags:
    """As the command line and `twin.check()` spell them."""

    lose_zones: bool = False
    drain_nodes: bool = False
    restart: bool = False
    upgrade: bool = False
    surge: int | None = None
    lose: str | Sequence[str] | None = None
    remove_nodes: str | Sequence[object] | None = None

    def trials(self) -> list[str | Trial]:
        if self.surge is not None and not self.upgrade:
            raise InputError("--surge has a meaning only with --upgrade")
        if self.surge is not None and (type(self.surge) is not int or self.surge < 0):
            raise InputError(f"--surge takes a number of nodes, 0 or more, not {self.surge!r}")
        kinds = {"zone": self.lose_zones, "drain": self.drain_nodes}
        kinds |= {"upgrade": self.upgrade, "restart": self.restart}
        found: list[str | Trial] = [kind for kind, wanted in kinds.items() if wanted]
        for selector in [self.lose] if isinstance(self.lose, str) else self.lose or ():
            _requirements(selector)
            found.append(Trial("lose", selector))
        if (given := self.remove_nodes) is not None:
            texts = [given] if isinstance(given, str) else [getattr(n, "name", n) for n in given]
            names = " ".join(map(str, texts)).replace(",", " ").split()
            found.append(Trial("remove", ",".join(dict.fromkeys(names))))
        return found
