"""Findings and notes for a reader: each finding once, with its place, its cause and its cure."""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..._model.messages import Reason, mentions
from ..._objects import grouped, plural, some, suggestion
from ..findings import Cure, Finding, Key
from ..gate.accept import ACCEPT, KINDS, unmatched
from ..problems import EvictionRefused, Shortage, Unschedulable
from ..result import Result
from . import wording

_WIDTH = 110
_SPEAKERS = {"refused": "The API server", "rejected": "The kubelet"}
# A new node could take a pod that the scheduler turns down for these.
_CROWDED = (
    Reason.RESOURCES,
    Reason.ANTI_AFFINITY,
    Reason.PORTS,
    Reason.SPREAD,
    Reason.VOLUME_LIMIT,
)


@dataclass(frozen=True)
class Entry:
    """A finding, and the findings of other trials that have the same problem for the same cause."""

    finding: Finding
    alike: Sequence[Finding] = ()

    @property
    def place(self) -> str:
        """The file and line."""
        return ":".join(str(part) for part in (self.finding.file, self.finding.line) if part)

    @property
    def headline(self) -> str:
        """What happens and when. The component's own words are in it only if no cause follows."""
        finding, problem = self.finding, self.finding.problem
        text = wording.sentence(finding, quoting=not finding.cause)
        if isinstance(problem, Shortage) and problem.stalls_rollout:
            return f"a rolling restart never ends: {text}"
        names_the_trial = isinstance(problem, EvictionRefused) and finding.trial.kind == "drain"
        return f"after {finding.after}, {text}" if finding.after and not names_the_trial else text

    @property
    def title(self) -> str:
        """The workload and the headline."""
        return ": ".join(filter(None, (self.finding.workload, self.headline)))

    def asides(self) -> Iterator[str]:
        """The sentences between the cause and the cure."""
        finding = self.finding
        if finding.cause and (words := wording.parts(finding.problem)[1]):
            yield f"{_SPEAKERS.get(finding.kind, 'The scheduler')} says: {words}"
        if others := [each.after for each in self.alike]:
            yield f"Likewise in {plural(len(others), 'other trial')}: {some(others, 4, '; ')}."
        if finding.accepted:
            yield "Accepted by its annotation."
        if finding.rate is not None:
            yield f"In {finding.rate:.0%} of the runs."
        if finding.novelty and finding.novelty.state == "worse":
            yield f"Worse than in the baseline: {growth(finding)}."
        elif finding.novelty and finding.novelty.state == "known":
            yield "Also in the baseline."

    def paragraph(self, width: int = sys.maxsize) -> str:
        """All of it as text."""
        wrapper = textwrap.TextWrapper(
            width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
        prose = [*(self.finding.cause or "").splitlines(), *self.asides()]
        first = f"{self.place}  {self.title}".lstrip()
        lines = [wrapper.fill(line) for line in (first, *(f"  {each}" for each in prose))]
        if cure := self.finding.cure:
            lines += [f"  {cure_title(cure)}", textwrap.indent(cure.text, "    ")]
        return "\n".join(lines)


def entries(findings: Iterable[Finding]) -> list[Entry]:
    """One entry for the findings that several trials of a kind share."""
    seen: Counter[object] = Counter()

    def identity(finding: Finding) -> object:
        same = finding.key, finding.why.blames, finding.excuse
        seen[same, finding.trial] += 1  # two of one trial are two problems
        return same, seen[same, finding.trial]

    return [Entry(first, rest) for first, *rest in grouped(findings, identity).values()]


def cure_title(cure: Cure) -> str:
    """The line that introduces a cure."""
    return "Cure, tried on the twin:" if cure.tried else "Cure, untried:"


def growth(finding: Finding) -> str:
    """How a finding is worse than in the baseline."""
    assert finding.novelty
    if finding.novelty.placed_before is not None:
        return f"fewer pods have a node than the {finding.novelty.placed_before} before"
    return f"{finding.novelty.pods_before} before, now {finding.pods}"


def key_text(key: Key) -> str:
    """A finding in a few words, for a list."""
    kind, workload, trial = key
    return f"{workload} {kind} ({trial})".lstrip()


def section(findings: Sequence[Finding], noun: str) -> str:
    """A heading that counts them, and a paragraph for each."""
    if not (found := entries(findings)):
        return f"No {noun}s."
    # A pipe gets whole lines, which can be searched.
    width = min(shutil.get_terminal_size().columns, _WIDTH) if sys.stdout.isatty() else sys.maxsize
    return "\n\n".join([f"{plural(len(found), noun)}:", *(each.paragraph(width) for each in found)])


def stale_acceptances(result: Result) -> Iterator[str]:
    """A note for each kind of finding that an annotation accepts, and the check did not find."""
    for workload, kind in unmatched(result.inventory.sources, result.reported):
        hint = suggestion(kind, KINDS) or f". There are {', '.join(KINDS)}"
        why = "these trials no longer find" if kind in KINDS else f"is no kind of finding{hint}"
        yield f"{workload} has {ACCEPT}: {kind}, which {why}"


def notes(result: Result) -> list[str]:
    """Where the twin differs from its input, and what the run assumed."""
    inventory = result.inventory
    found = [*inventory.notes, *result.notes]
    dormant = any(not pool.count for pool in inventory.pools.values())
    pending = (f.problem for f in result.reported if isinstance(f.problem, Unschedulable))
    if any(dormant or mentions(each.message, *_CROWDED) for each in pending):
        found.append(wording.AUTOSCALING)
    return list(dict.fromkeys(found))


def unchecked(result: Result) -> dict[str, str]:
    """Each thing that was not tried, with the line that names its objects."""
    given = ((what, name) for what, names in result.inventory.untried.items() for name in names)
    groups = grouped(dict.fromkeys([*given, *result.untried]), lambda pair: pair[0])
    return {what: f"{what}: {some((n for _, n in pairs), 20)}" for what, pairs in groups.items()}
