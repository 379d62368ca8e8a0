"""The report: versioned JSON, and one HTML page drawn from it."""

import math
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import orjson

from ..._errors import InputError
from ..._model.labels import zone_of
from ..._model.nodes import remarks
from ..._model.pods import is_active, is_tied_to_node, node_of, workload_of
from ..._model.podspec import pinned_node
from ..._objects import Obj, grouped, holds, name_of, namespace_of
from ..._sync.history import ready_counts
from ..diagnosis import diagnose
from ..evidence import Evidence
from ..failure_note import pending_reasons
from ..secrets import redacted

VERSION = 1
# The picture of a test that failed before it had a cluster.
BLANK: Obj = {
    **{key: [] for key in ("nodes", "pending", "timeline", "ready", "scored", "diagnoses")},
    "timeline_omitted": 0,
    "without_scores": "",
}
_MAX_MOMENTS = 300
_MAX_CHARTS = 8
_MAX_POINTS = 300
_MAX_SCORED_PODS = 30
_MAX_SCORED_NODES = 12


def _ready_over_time(evidence: Evidence) -> list[Obj]:
    """For each workload, how many pods were Ready from when on. Those that lost some come first."""
    charts = []
    pasts = evidence.histories.values()
    for pods in grouped(pasts, lambda h: (namespace_of(h.pod), workload_of(h.pod))).values():
        if not (counts := ready_counts(pods)):
            continue
        size = math.ceil(len(counts) / _MAX_POINTS)  # so many changes share a point: their lowest
        runs = (counts[start : start + size] for start in range(0, len(counts), size))
        shown = {min(run, key=lambda each: each.count).step for run in runs} | {counts[-1].step}
        points = [[each.seconds, each.count] for each in counts if each.step in shown]
        charts.append((all(each.is_ready for each in counts), workload_of(pods[0].pod), points))
    charts.sort()
    return [{"workload": name, "counts": points} for _, name, points in charts[:_MAX_CHARTS]]


def picture(evidence: Evidence, *, failed: bool, skip: int = 0) -> Obj:
    """What the report shows of one test, as plain data that survives xdist.

    The timeline leaves out the first `skip` moments, and counts its seconds from the next.
    """
    held = grouped(filter(is_active, evidence.own), node_of)
    moments = evidence.history.moments[skip:]
    start = moments[0].seconds if skip and moments else 0
    # A DaemonSet keeps a pod waiting for each lost node, which is nobody's trouble.
    lost = {name for name, node in evidence.state.nodes.items() if not holds(node, "Ready")}
    waiting = [p for p in evidence.pending if not (is_tied_to_node(p) and pinned_node(p) in lost)]
    scored: list[Obj] = []
    for history in reversed(evidence.histories.values()):
        if len(scored) < _MAX_SCORED_PODS and (scoring := evidence.scoring(history.pod)):
            winner = node_of(history.pod)
            best = scoring.ranking(winner)[:_MAX_SCORED_NODES]
            kept = {name: scoring.plugins[name] for name in sorted(best)}
            scored.append({"pod": name_of(history.pod), "node": winner, "scores": kept})
    return {
        "nodes": [
            {
                "name": name,
                "zone": zone_of(node),
                "cpu": round(evidence.state.usage[name].fraction("cpu"), 4),
                "memory": round(evidence.state.usage[name].fraction("memory"), 4),
                "remarks": remarks(node),
                "pods": dict(Counter(map(workload_of, held.get(name, ())))),
            }
            for name, node in evidence.state.nodes.items()
        ],
        "pending": [
            {"reason": reason, "pods": [name_of(pod) for pod in pods]}
            for reason, pods in pending_reasons(waiting).items()
        ],
        "timeline": [
            asdict(m) | {"seconds": round(m.seconds - start, 3)} for m in moments[:_MAX_MOMENTS]
        ],
        "timeline_omitted": max(0, len(moments) - _MAX_MOMENTS),
        "ready": [] if evidence.rehearsed else _ready_over_time(evidence),
        "scored": scored[::-1],
        "without_scores": "" if scored else evidence.without_scores,
        "diagnoses": diagnose(evidence, evidence.own) if failed else [],
    }


def render(report: Obj) -> str:
    """The HTML page for what `report.json` holds."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = "check" if "check" in report else "tests"
    return environment.get_template(f"{page}.html.j2").render(report)


def write(folder: Path, cluster: str, tests: list[Obj], check: Obj | None = None) -> Path:
    """Write the report, and return the path of its page.

    Each test has a name, outcome, seconds and message, and the keys of `picture`. With the
    overview of a `check`, the tests are its trials.
    """
    tests = sorted(tests, key=lambda test: not check and test["outcome"] != "failed")
    tests = [test | {"message": redacted(test["message"])} for test in tests]
    report = {"version": VERSION, "cluster": cluster, "tests": tests}
    report |= {"check": check} if check else {}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.json").write_bytes(orjson.dumps(report))
        (folder / "index.html").write_text(render(report), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}") from None
    return folder / "index.html"
