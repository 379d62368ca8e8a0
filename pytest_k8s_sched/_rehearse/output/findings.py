"""Findings and notes for a reader: each problem once, with its place, its cause and its cure."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..._explain.words import listed, verb
from ..._model.messages import Reason, mentions
from ..._objects import grouped, plural, some, suggestion
from ..findings import Cure, Finding
from ..gate.accept import ACCEPT, KINDS, unmatched
from ..input.remarks import Note
from ..problems import EvictionRefused, OnlyReplicaAway, Shortage, Skew, TooFewReady, Unschedulable
from ..result import WORKLOAD_KINDS, Result
from . import wording
from .coverage import input_gaps, input_note, input_notes

_MAX_NAMES = 20
_BY_CHANCE = "This rests on chance: it does not happen if the scheduler's ties fall otherwise."
_SPEAKERS = {"refused": "The API server", "rejected": "The kubelet"}
# A new node could take a pod that the scheduler turns down for these.
_CROWDED = (
    Reason.RESOURCES,
    Reason.ANTI_AFFINITY,
    Reason.PORTS,
    Reason.SPREAD,
    Reason.VOLUME_LIMIT,
)


def wrapped(line: str, width: int) -> str:
    """A line of prose, broken at spaces so that it fits."""
    return textwrap.fill(
        line, width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


@dataclass(frozen=True, eq=False)
class Entry:
    """One problem of one workload: its worst finding, and those of the other trials that show it."""

    finding: Finding
    alike: Sequence[Finding] = ()

    @property
    def members(self) -> list[Finding]:
        """All the findings and warnings that it stands for."""
        return [self.finding, *self.alike]

    @property
    def place(self) -> str:
        """The file and line."""
        return ":".join(str(part) for part in (self.finding.file, self.finding.line) if part)

    @property
    def title(self) -> str:
        """Who, what and when. The component's own words are in it only if no cause follows."""
        finding, problem = self.finding, self.finding.problem
        text = wording.sentence(finding, quoting=not finding.cause)
        names_the_trial = isinstance(problem, EvictionRefused) and finding.trial.kind == "drain"
        if problem.stalls_rollout:
            text = f"a rolling restart never ends: {text}"
        elif isinstance(problem, TooFewReady) and problem.by == "drains":
            text = f"while {finding.after}, {text}"
        elif finding.trial.kind == "restart" and not isinstance(problem, Skew):
            text = f"during {finding.after}, {text}"
        elif finding.after and not names_the_trial:
            text = f"after {finding.after}, {text}"
        return ": ".join(filter(None, (finding.workload, text)))

    @property
    def causes(self) -> list[str]:
        """The lines of its cause."""
        return (self.finding.cause or "").splitlines()

    @property
    def cures(self) -> list[tuple[str, Cure]]:
        """Its cure with a title, and any other that another trial needs."""
        found: dict[str, tuple[str, Cure]] = {}
        for each in self.members:
            if each.cure and each.warning == self.finding.warning:
                subject = f"Cure for {each.after}" if found and each.after else "Cure"
                proof = "tried on the twin" if each.cure.tried else "untried"
                found.setdefault(each.cure.text, (f"{subject}, {proof}:", each.cure))
        return list(found.values())

    def asides(self, *, verbose: bool) -> Iterator[str]:
        """The sentences between the cause and the cure."""
        finding, problem = self.finding, self.finding.problem
        if finding.cause and (words := wording.quote(problem)):
            if speaker := _SPEAKERS.get(finding.kind):
                yield f"{speaker} says: {words}"
            elif verbose:  # the cause says the same, and more
                yield f"The scheduler says: {words}"
        if isinstance(problem, Shortage) and 0 < 2 * (problem.ready or 0) < problem.wanted:
            yield f"That leaves only {problem.ready} of {problem.wanted} Ready."
        if others := [each.trial.name for each in self.alike]:
            yield f"Likewise in {plural(len(others), 'other trial')}: {some(others, 3, '; ')}."
        if finding.accepted:
            yield "Accepted by its annotation."
        if all(each.by_chance for each in self.members if each.warning == finding.warning):
            yield _BY_CHANCE
        if finding.rate is not None:
            replay = "without --seed" if finding.seed is None else f"with --seed {finding.seed}"
            yield f"In {finding.rate:.0%} of the runs, such as the one {replay}."
        if finding.novelty and finding.novelty.state != "new":
            yield wording.against_baseline(finding.novelty, finding.pods)

    def details(self, *, verbose: bool) -> Sequence["Entry"]:
        """Further entries, which are shown under it."""
        return ()

    def paragraph(self, width: int = sys.maxsize, *, verbose: bool = False, lead: str = "") -> str:
        """All of it as text, after `lead`."""
        first = lead + f"{self.place}  {self.title}".lstrip()
        prose = (f"  {line}" for line in (*self.causes, *self.asides(verbose=verbose)))
        lines = [wrapped(line, width) for line in (first, *prose)]
        for title, cure in self.cures:
            lines += [f"  {title}", textwrap.indent(cure.text, "    ")]
        for each in self.details(verbose=verbose):
            lines.append(textwrap.indent(each.paragraph(width - 2, verbose=verbose), "  "))
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class Fact(Entry):
    """Warnings that all say the same, as one line that names their workloads."""

    parts: Sequence[Entry] = ()
    fails: bool = False  # the check, so that each part's cause and cure are always shown

    @property
    def place(self) -> str:
        """Nothing, because the workloads are in several."""
        return ""

    @property
    def title(self) -> str:
        """The fact, and the workloads of which it holds."""
        ordered = sorted((part.finding for part in self.parts), key=lambda each: each.pods)
        worst = {finding.workload: finding for finding in ordered}
        short = Counter(map(_short_name, worst))
        names = sorted(
            (name if short[name := _short_name(label)] == 1 else label) + wording.figure(finding)
            for label, finding in worst.items()
        )
        subjects = some(names, _MAX_NAMES)
        if not (forms := wording.fact(self.finding)):
            return f"{subjects}: {wording.sentence(self.finding, quoting=False)}"
        trials = sorted({wording.during(each.trial) for each in self.members})
        fact = verb(names, *forms).format(listed(trials, len(trials), "or"))
        return f"{plural(len(names), 'workload')} {fact}: {subjects}"

    @property
    def _is_uniform(self) -> bool:
        first, *rest = ((part.causes, part.cures) for part in self.parts)
        return all(each == first for each in rest)

    @property
    def causes(self) -> list[str]:
        """The cause, if all its parts have the same, and the same cure."""
        return self.parts[0].causes if self._is_uniform else []

    @property
    def cures(self) -> list[tuple[str, Cure]]:
        """The cures, if all its parts have the same, and the same cause."""
        return self.parts[0].cures if self._is_uniform else []

    def asides(self, *, verbose: bool) -> Iterator[str]:
        """How long it lasts, and where to find what is left out."""
        longest = max(self.members, key=_seconds_away)
        if (seconds := _seconds_away(longest)) >= 60:
            yield f"The longest absence is {wording.duration(seconds)}, after {longest.after}."
        if self.finding.accepted:
            yield "Accepted by their annotations."
        if all(each.by_chance for each in self.members):
            yield _BY_CHANCE
        if not (self._is_uniform or self.details(verbose=verbose)):
            yield "--verbose gives the cause and the cure of each."

    def details(self, *, verbose: bool) -> Sequence[Entry]:
        """Its parts, if their causes or cures differ and are asked for."""
        return self.parts if (verbose or self.fails) and not self._is_uniform else ()


def _short_name(label: str) -> str:
    """A custom resource keeps its kind, which often says more than its name: prometheus/k8s."""
    kind, _, name = label.split("/", 1)[-1].rpartition("/")
    return name if not kind or kind in WORKLOAD_KINDS else f"{kind}/{name}"


def _seconds_away(finding: Finding) -> int:
    return finding.problem.seconds if isinstance(finding.problem, OnlyReplicaAway) else 0


def _without_consequences(findings: Sequence[Finding], *, strict: bool) -> Iterator[Finding]:
    """Too few Ready pods go without saying, where a finding tells of the pods that stay away."""
    short = {
        (each.workload, each.trial)
        for each in findings
        if isinstance(each.problem, Shortage) and each.fails(strict=strict)
    }
    for each in findings:
        lasts = type(each.problem) is TooFewReady and each.problem.seconds is None
        if not (lasts and (each.workload, each.trial) in short):
            yield each


def problems(findings: Iterable[Finding], *, strict: bool = False) -> list[Entry]:
    """One entry for the findings and warnings of all the trials that show one problem."""
    seen: Counter[object] = Counter()

    def identity(finding: Finding) -> object:
        sort = TooFewReady if isinstance(finding.problem, TooFewReady) else type(finding.problem)
        same = sort, finding.workload, finding.why.blames, finding.problem.stalls_rollout
        seen[same, finding.trial] += 1  # two of one trial are two problems
        return same, seen[same, finding.trial]

    found = []
    for group in grouped(_without_consequences([*findings], strict=strict), identity).values():
        worst = max(group, key=lambda f: (f.fails(strict=strict), not f.warning, f.pods))
        found.append(Entry(worst, [each for each in group if each is not worst]))
    return found


def entries(reported: Iterable[Finding], *, strict: bool = False) -> list[Entry]:
    """What a reader is shown: each finding once, and then the warnings grouped by fact."""

    def fact_of(entry: Entry) -> tuple[object, bool]:
        finding = entry.finding
        sentence = wording.sentence(finding, quoting=True), finding.excuse, bool(finding.workload)
        return wording.fact(finding) or sentence, finding.fails(strict=strict)

    found = problems(reported, strict=strict)
    facts: list[Entry] = []
    for (_, fails), parts in grouped((e for e in found if e.finding.warning), fact_of).items():
        first, *rest = (each for part in parts for each in part.members)
        alone = len(parts) == 1 and not isinstance(first.problem, OnlyReplicaAway)
        facts.append(parts[0] if alone else Fact(first, rest, parts, fails))
    return [each for each in found if not each.finding.warning] + facts


def stale_acceptances(result: Result) -> Iterator[str]:
    """A note for each kind of finding that an annotation accepts, and the check did not find."""
    for workload, kind in unmatched(result.inventory.sources, result.reported):
        hint = suggestion(kind, KINDS) or f". There are {', '.join(KINDS)}"
        why = "these trials no longer find" if kind in KINDS else f"is no kind of finding{hint}"
        yield f"{workload} has {ACCEPT}: {kind}, which {why}"


def brief_notes(result: Result) -> list[str]:
    """The notes that bear on the verdict, and are printed without --verbose too."""
    found = list(result.notes)
    raised = result.inventory.notes.get(Note.RAISED_REQUESTS, ())
    if any(each.workload in raised for each in result.reported):  # its numbers are not the file's
        found.insert(0, input_note(Note.RAISED_REQUESTS, raised))
    return list(dict.fromkeys(found))


def notes(result: Result) -> list[str]:
    """All notes: where the twin differs from its input, what the run assumed, and the brief ones."""
    inventory = result.inventory
    found = [*input_notes(inventory), *result.assumptions, *result.notes]
    dormant = any(not pool.count for pool in inventory.pools.values())
    pending = (f.problem for f in result.reported if isinstance(f.problem, Unschedulable))
    needs_nodes = any(dormant or mentions(each.message, *_CROWDED) for each in pending)
    if needs_nodes and not inventory.growing:
        found.append(wording.AUTOSCALING)
    return list(dict.fromkeys(found))


def unchecked(result: Result) -> dict[str, str]:
    """Each thing that was not tried, with the line that names its objects."""
    groups = grouped(dict.fromkeys(result.untried), lambda pair: pair[0])
    of_trials = {what: some((name for _, name in pairs), 20) for what, pairs in groups.items()}
    gaps = input_gaps(result.inventory) | of_trials
    return {what: f"{what}: {names}" for what, names in gaps.items()}
