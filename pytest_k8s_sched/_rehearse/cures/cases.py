"""Findings that share a cure, and the proposals that are left to try for them."""

from dataclasses import dataclass, field, replace

from ..._explain.proposals import Cost, Proposal, Ref, ranked
from ..findings import Finding
from ..output import wording
from ..problems import Missing

_STEPS = 4  # a cure may bring the next trouble to light, whose cure is then added to it


def trouble_of(finding: Finding) -> tuple[str, ...]:
    """Equal for one problem in any run and in any trial of a kind, whatever its cause."""
    problem = finding.problem
    return (
        (*finding.key, problem.what, problem.name) if isinstance(problem, Missing) else finding.key
    )


def identity_of(finding: Finding) -> object:
    """Equal for one problem with one cause, which has one cure."""
    return trouble_of(finding), finding.why.blames, finding.warning


@dataclass(eq=False)
class Case:
    """Findings with one identity, and the state of the search for their cure."""

    findings: list[Finding]
    dearest: Cost  # the highest cost that its cure may have
    queue: list[Proposal] = field(default_factory=list)
    cure: Proposal | None = None
    extended: int = 0  # how often a proposal has been taken further

    @property
    def first(self) -> Finding:
        """The finding that stands for all."""
        return self.findings[0]

    @property
    def about(self) -> Ref | None:
        """Their workload, if they have one."""
        return Ref.of_label(self.first.workload) if self.first.workload else None

    @property
    def proposals(self) -> list[Proposal]:
        """The first finding's proposals, with enough new nodes for the other findings too."""
        others = [p for each in self.findings[1:] for p in each.why.proposals if p.nodes]

        def for_all(own: Proposal) -> Proposal:
            more = (new for each in others if each.levers == own.levers for new in each.nodes)
            return replace(own, nodes=(*own.nodes, *more)) if own.nodes else own

        return [for_all(p) for p in ranked(self.first.why.proposals) if p.cost <= self.dearest]

    def refute(self, proposal: Proposal, by: Finding | None) -> None:
        """Drop the proposal. If it got somewhere, queue it with the cure for what it ran into.

        One that changed nothing is only ever taken further, so that no cure has an idle edit.
        """
        self.cure, self.queue = None, [each for each in self.queue if each is not proposal]
        if not by or self.extended == _STEPS:
            return
        moved = (trouble_of(by), by.why.blames) != (trouble_of(self.first), self.first.why.blames)
        further = (
            each
            for each in ranked(by.why.proposals)
            if not each.is_advice and each.cost <= self.dearest
            if (moved and each.edits != proposal.edits) or each.levers <= proposal.levers
        )
        if trouble_of(by) != trouble_of(self.first):
            if self.dearest <= Cost.CAPACITY and by.workload != self.first.workload:
                return  # a warning is not worth changing other workloads for
            proposal = replace(proposal, remarks=(*proposal.remarks, wording.not_enough(by)))
        longer = [both for each in further if (both := proposal + each) != proposal][:2]
        self.extended += bool(longer)
        self.queue = sorted([*self.queue, *longer], key=lambda each: each.cost)
