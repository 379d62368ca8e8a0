"""A chart with highly available parts, on as few nodes as its rules allow, so that trials find a lot."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import middle, row, spread, timed
from questions import workload

_TRIALS = ["--lose-zones", "--drain-nodes", "--restart"]


def _apart(name):
    selector = {"matchLabels": {"app": name}}
    terms = [{"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}]
    return {
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    }


def _objects():
    parts = (
        ("StatefulSet", "store", 3),
        ("Deployment", "proxy", 3),
        ("Deployment", "server", 2),
        ("Deployment", "repositories", 2),
        ("StatefulSet", "controller", 1),
        *(("Deployment", name, 1) for name in ("login", "notifications", "generator")),
    )
    for kind, name, replicas in parts:
        yield workload(kind, name, {}, _apart(name) if replicas > 1 else {}, replicas=replicas)


def _with_cures(command):
    start = time.perf_counter()
    done = subprocess.run([*command, *_TRIALS, "--json"], stdout=subprocess.PIPE)
    seconds, result = time.perf_counter() - start, json.loads(done.stdout)
    changes = [each["cure"] for each in result["findings"] if each["cure"]["patch"]]
    assert changes
    assert all(cure["tried"] for cure in changes), changes
    assert not any("search for cures" in note for note in result["notes"]), result["notes"]
    return {"seconds": seconds}


def cures(runs):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "chart.json")).write_text("\n".join(map(json.dumps, _objects())))
        command = [sys.executable, "-m", "pytest_k8s_sched", "check", str(file)]
        plain, ours = zip(
            *[(timed(command), _with_cures(command)) for _ in range(runs)], strict=True
        )
    row(
        "Three kinds of trial on a chart of 8 workloads, with every cure tried",
        f"plain `check` {spread(plain)}",
        spread(ours),
        middle(ours) / middle(plain),
        5,
    )
