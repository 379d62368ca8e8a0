"""Commands in this process, with one control plane for a whole module. Import the fixtures."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import yaml
from support import owner, pod_spec

from pytest_k8s_sched import _cli
from pytest_k8s_sched._cli import rehearsing
from pytest_k8s_sched._connect import connected
from pytest_k8s_sched._rehearse.run import Rehearsal
from pytest_k8s_sched._settings import Settings


@pytest.fixture(scope="module")
def rehearsal(programs):
    with connected(Settings(**programs)) as scope:
        yield Rehearsal(scope)


@pytest.fixture
def cli(request, monkeypatch, capsys, tmp_path):
    """Takes a command's words, and the objects of its input file."""

    def started(settings, size):
        return nullcontext(request.getfixturevalue("rehearsal"))

    monkeypatch.setattr(rehearsing, "started", started)
    monkeypatch.setattr(_cli, "interrupt_on_sigterm", lambda: None)

    def cli(*parts):
        words = [str(part) for part in parts if not isinstance(part, dict)]
        if objects := [part for part in parts if isinstance(part, dict)]:
            (file := tmp_path / "input.yaml").write_text(yaml.safe_dump_all(objects))
            words.insert(1, str(file))
        code = _cli.main(words)
        out, err = capsys.readouterr()
        data = json.loads(out) if out.startswith("{") else None
        return SimpleNamespace(code=code, out=out, err=err, data=data)

    return cli


def pool(name, count, **spec):
    header = {"apiVersion": "k8s-sched.io/v1", "kind": "Pool"}
    return header | {"metadata": {"name": name}, "spec": {"count": count, **spec}}


def node_pool(name, *rules, taints=(), **spec):
    """Karpenter's. Each rule is a key, an operator and its values."""
    rules = [{"key": key, "operator": how, "values": values} for key, how, *values in rules]
    spec["template"] = {"spec": {"requirements": rules, "taints": list(taints)}}
    header = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool"}
    return header | {"metadata": {"name": name}, "spec": spec}


def app(name, replicas, cpu, kind="Deployment", memory="0", **fields):
    spec = pod_spec(requests={"cpu": str(cpu), "memory": memory}, **fields)
    return owner(kind, name, replicas, "shop", spec)


def guard(name, **limits):
    metadata = {"name": name, "namespace": "shop"}
    spec = {"selector": {"matchLabels": {"app": name}}, **limits}
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": metadata,
        "spec": spec,
    }
