"""Why a workload had too few Ready pods at some moment."""

import math
from collections.abc import Iterator

from ..._model.health import seconds_until_ready
from ..._model.labels import HOSTNAME, ZONE
from ..._model.podspec import claims_of
from ..._objects import dig
from ..conflicts import eligibility
from ..filters.binding import place_of, volume_of
from ..levers import spreading, updates
from ..levers.pdb import too_lax
from ..proposals import Cause, ranked
from ..subject import Subject
from ..words import listed, portion
from .pdb import pdb_text


def _volume_ties(subject: Subject) -> Iterator[str]:
    for name in claims_of(subject.pod):
        claim = subject.state.named("PersistentVolumeClaim", subject.namespace).get(name)
        if place := place_of(volume_of(subject.state, claim)):
            yield f"Its PVC {name} ties all its pods to {place}."


def _why_not_held(subject: Subject, needed: int) -> Cause:
    line = "No PodDisruptionBudget covers its pods, so a drain does not wait for a replacement."
    if pdbs := subject.state.pdbs_of(subject.pod):
        line = f"{pdb_text(pdbs[0])} lets that many go at once."
    cures = ranked(too_lax(subject))
    if spares := ranked(spreading.too_few(subject, needed + 1)):  # a drain takes one at least
        cures = [*spares, *(spare + cure for spare in spares for cure in cures)]
    return Cause([line], cures)


def why_together(subject: Subject, key: str, place: str, lost: int, needed: int) -> Cause:
    """Why `lost` pods were in one zone, on one node, or on the nodes of one label selector."""
    wanted = subject.replicas or lost
    who = "All its pods" if lost >= wanted else f"{lost} of its pods"
    if key not in (ZONE, HOSTNAME):
        line = f"{who} ran on nodes with {place}."
        return Cause([line], ranked(spreading.one_sort(subject, place)))
    unit, found = "zone" if key == ZONE else "node", eligibility(subject)
    cause = Cause([f"{who} ran {'in zone' if key == ZONE else 'on'} {place}."])
    if key == HOSTNAME:
        cause += _why_not_held(subject, needed)
    if ties := list(_volume_ties(subject)):
        return cause + Cause(ties, [spreading.ONE_VOLUME])
    domains = len(subject.state.domains(key, found.candidates))
    if domains > 1 and lost > math.ceil(wanted / domains):
        line = f"No hard rule spreads them over {unit}s."
        return cause + Cause([line], ranked(spreading.uneven(subject, key)))
    if domains <= 1:
        limits = listed(each.name for each in found.static if each.rejected & {*found.nodes})
        line = f"That is the only {unit} that they may use{f', by {limits}' if limits else ''}."
    elif wanted == 1:
        line = "It has only one replica."
    else:
        line = f"Even the best spread of {wanted} pods over {domains} {unit}s puts {lost} in one."
    return cause + Cause([line], ranked(spreading.few_domains(subject, key, found, needed)))


def why_drains_outrun(subject: Subject, needed: int) -> Cause:
    """Why one drain after another takes pods faster than their replacements become Ready."""
    seconds = seconds_until_ready(subject.pod)
    takes = f", and a new pod takes {seconds:g} s to be Ready" if seconds else ""
    line = f"The next node is drained as soon as one is empty{takes}."
    return Cause([line]) + _why_not_held(subject, needed)


def why_rollout_takes(subject: Subject, needed: int) -> Cause:
    """Why its own rollout takes too many pods at once."""
    spec, wanted = subject.workload.owner["spec"], subject.replicas or len(subject.workload.active)
    strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
    lines = ["Its strategy is Recreate, which stops all old pods before it starts a new one."]
    if strategy.get("type") != "Recreate":
        limit = dig(strategy, "rollingUpdate", "maxUnavailable")
        text = portion(1 if limit is None else limit, wanted, up=subject.ref.kind == "DaemonSet")
        lines = [f"Its maxUnavailable is {text}."]
    if subject.state.pdbs_of(subject.pod):
        lines.append("A rollout does not heed a PodDisruptionBudget.")
    return Cause(lines, ranked(updates.takes_too_many(subject, wanted, needed)))
