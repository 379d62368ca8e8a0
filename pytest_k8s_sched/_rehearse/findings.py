"""What a rehearsal has to tell."""

from dataclasses import asdict, dataclass
from typing import Any

from .._model.labels import STANDS_FOR as STANDS_FOR
from .._objects import Obj, annotations_of, namespace_of, title_of

_TRIAL_NAMES = {
    "placement": "placement",
    "policy": "the policy",
    "zone": "losing zone {}",
    "drain": "draining {}",
    "lose": "losing the nodes with {}",
    "remove": "removing {}",
    "upgrade": "replacing {}",
    "restart": "a rolling restart",
}


@dataclass(frozen=True)
class Trial:
    kind: str
    target: str = ""  # a zone, a node, several with commas, or a selector

    @property
    def name(self) -> str:
        return _TRIAL_NAMES[self.kind].format(self.target)


def trial_kind(name: str) -> str:
    """The reverse of `Trial.name`."""
    starts = ((kind, form.partition("{")[0]) for kind, form in _TRIAL_NAMES.items())
    return next((kind for kind, start in starts if name.startswith(start)), name or "placement")


PLACEMENT, POLICY, RESTART = Trial("placement"), Trial("policy"), Trial("restart")
# The kinds of finding that say that pods are missing.
SHORTAGES = ("pending", "refused", "stuck", "cannot-start", "rejected")
STALLED = ". The rollout cannot finish."  # ends the message of a shortage in a restart


@dataclass(frozen=True)
class Cure:
    text: str
    patch: Any = None
    tried: bool = False  # the twin showed that it works


@dataclass(frozen=True)
class Finding:
    """It would break on a real cluster. A `warning` is only worth a look."""

    kind: str
    workload: str  # see label_of
    message: str
    pods: int = 0  # how bad it is: the pods that are missing, held, or beyond the allowed skew
    trial: Trial = PLACEMENT
    warning: bool = False
    file: str | None = None
    line: int | None = None
    cause: str | None = None
    cure: Cure | None = None
    accepted: bool = False  # a warning only because its workload's annotation says so

    @property
    def after(self) -> str:
        """The disruption that brought it about."""
        return "" if self.trial == PLACEMENT or self.kind == "loop" else self.trial.name

    @property
    def key(self) -> tuple[str, str, str]:
        """Equal for the same trouble in another run, whatever the pods and nodes are called."""
        return self.kind, self.workload, self.trial.kind

    def as_json(self) -> Obj:
        fields = asdict(self) | {"after": self.after, "trial": self.trial.kind}
        del fields["warning"]
        return fields


def label_of(obj: Obj) -> str:
    """How results name an object: "shop/deployment/web"."""
    title = annotations_of(obj).get(STANDS_FOR) or title_of(obj)
    return f"{namespace_of(obj)}/{title}".lstrip("/")
