"""The order in which Helm and Argo CD deploy a release: its hooks, and its sync waves."""

from collections.abc import Collection, Iterator, Sequence

from ..._documents.sources import Document
from ..._kube import kinds
from ..._objects import Obj, annotations_of, dig, grouped, name_of
from ..findings import label_of
from .inventory import Draft, Phase, Stage, Turn, key_of
from .remarks import Gap

_ARGO_HOOK, _WAVE = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave"
_HELM_HOOK, _WEIGHT = "helm.sh/hook", "helm.sh/hook-weight"
_STAGES = {
    "pre-install": Stage.BEFORE,
    "crd-install": Stage.BEFORE,
    "PreSync": Stage.BEFORE,
    "Sync": Stage.SYNC,
    "post-install": Stage.AFTER,
    "post-upgrade": Stage.AFTER,
    "PostSync": Stage.AFTER,
}


def _events(obj: Obj) -> set[str]:
    """When it runs as a hook. Argo CD ignores Helm's annotation beside its own."""
    notes = annotations_of(obj)
    text = notes.get(_ARGO_HOOK) or notes.get(_HELM_HOOK) or ""
    return {event.strip() for event in text.split(",")} - {""}


def _is_argos(obj: Obj) -> bool:
    return not annotations_of(obj).keys().isdisjoint((_ARGO_HOOK, _WAVE))


def _wave(obj: Obj) -> int:
    notes = annotations_of(obj)
    for text in (notes.get(_WAVE), _events(obj) and notes.get(_WEIGHT)):
        if text and text.removeprefix("+").removeprefix("-").isdecimal():
            return int(text)
    return 0


def _turns(document: Document, *, upgrade: bool, argo: bool) -> Iterator[Turn]:
    events = _events(document.data)
    stages = {_STAGES[each] for each in events & _STAGES.keys()} if events else {Stage.SYNC}
    if "pre-upgrade" in events and Stage.BEFORE not in stages:
        # Under Helm, it meets the workloads of the release before it.
        stages.add(Stage.BEFORE if upgrade or argo else Stage.AFTER)
    for stage in sorted(stages):
        yield Turn(stage, _wave(document.data), document.release, argo)


def ahead_of(obj: Obj, turn: Turn) -> dict[str, str | None]:
    """The annotations that have another object applied just before this one. None removes one."""
    notes = annotations_of(obj) if turn.stage is Stage.BEFORE else {}
    hooks = {key: notes.get(key) for key in (_ARGO_HOOK, _HELM_HOOK)}
    return hooks | {_WAVE if turn.argo else _WEIGHT: str(turn.wave - 1)}


def is_hook(obj: Obj) -> bool:
    """Whether it is a hook that does not stay. Other hooks count as any other object does."""
    events = _events(obj)
    runs = events & {*_STAGES, "pre-upgrade"}
    return bool(events) and (obj["kind"] in ("Pod", "Job") or not runs)


def _ends(obj: Obj) -> bool:
    """Whether Argo CD calls it healthy only once it has ended."""
    return kinds.JOB.matches(obj) or dig(obj, "spec", "restartPolicy") in ("Never", "OnFailure")


def _arrange(draft: Draft, release: Sequence[Document], hooks: Collection[int]) -> None:
    """`hooks` are the ids of the documents that do not stay."""
    keys = [key_of(each.data) for each in release]
    upgrade = any(key in draft.existing and key in draft.manifests for key in keys)
    argo = any(each.argo or _is_argos(each.data) for each in release)
    timed = [(turn, each) for each in release for turn in _turns(each, upgrade=upgrade, argo=argo)]
    timed.sort(key=lambda pair: (pair[0], name_of(pair[1].data)))
    runs = []
    for turn, document in timed:
        key, awaited = key_of(document.data), argo and turn < timed[-1][0] and _ends(document.data)
        if id(document) in hooks:
            runs.append((turn, document))
        elif awaited and key in draft.manifests and key not in draft.existing:
            runs.append((turn, draft.manifests.pop(key)))
        # On an upgrade, what a snapshot cannot show is there from the release before.
        if not (upgrade and key in draft.unloaded):
            draft.turns.setdefault(key, turn)
    # Argo CD starts a whole wave at once, and Helm one hook after another.
    for group in grouped(runs, lambda run: run[0] if argo else id(run)).values():
        draft.runs.append(Phase(group[0][0], [document for _, document in group], ends=True))


def arrange(draft: Draft, hooks: Sequence[Document]) -> None:
    """Give a turn to each object of the releases that have hooks or sync waves."""
    documents = [*draft.manifests.values(), *hooks, *draft.unloaded.values()]
    for release in grouped(documents, lambda document: document.release).values():
        if any(_events(each.data) or _wave(each.data) for each in release):
            _arrange(draft, release, set(map(id, hooks)))
    for obj in (each.data for each in hooks if key_of(each.data) not in draft.turns):
        if kinds.makes_pods(obj):
            draft.leave(Gap.OTHER_HOOKS, label_of(obj))
        else:
            draft.skipped[obj["kind"]] += 1
