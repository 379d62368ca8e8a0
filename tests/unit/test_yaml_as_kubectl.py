"""Reading YAML, with kubectl as the oracle."""

import json
import os
import random
import subprocess

import pytest

from pytest_k8s_sched._binaries import conda
from pytest_k8s_sched._documents.sources import read_file
from pytest_k8s_sched._errors import InputError
from pytest_k8s_sched._settings import Settings

SEEDS = range(int(os.environ.get("YAML_SEEDS", "3")))
WORDS = [
    "y",
    "Y",
    "n",
    "N",
    "yes",
    "Yes",
    "yES",
    "NO",
    "on",
    "oN",
    "Off",
    "true",
    "TRUE",
    "tRue",
    "~",
    "null",
    "Null",
    "nUll",
    "=",
    "<<",
    "a",
]
KNOWN = [
    "1e3",
    "1234e56",
    "089",
    "0440",
    "0o440",
    "0O17",
    "0x1F",
    "0b101",
    "1_000",
    "6.0",
    "6.",
    ".5",
    "-.5e1",
    "+1",
    "-0",
    "1e999",
    "12:30",
    "1.2.3",
    "2024-01-01",
    "2024-01-01T10:00:00Z",
    "9223372036854775808",
    "99999999999999999999",
    "0xFFFFFFFFFFFFFFFFF",
    '"y"',
    "'1e3'",
    "500m",
    "1Gi",
]
TAGGED = ["!!str 1", "!!str y", '!!int "3"', "!!float 2", '!!bool "on"', ""]


@pytest.fixture(scope="module")
def as_kubectl():
    folder = conda.install("kubectl-1.34", ["kubernetes-client 1.34.*"], Settings(), "")

    def as_kubectl(file):
        command = [folder / "kubectl", "label", "--local", "-f", file, "seen=yes", "-o", "json"]
        done = subprocess.run([*command, "--kubeconfig", os.devnull], capture_output=True)
        return done.returncode == 0 and json.loads(done.stdout)["spec"]

    return as_kubectl


def saved(folder, spec):
    file = folder / "thing.yaml"
    file.write_text(
        f"apiVersion: example.test/v1\nkind: Thing\nmetadata: {{name: a}}\nspec:\n{spec}"
    )
    return file


def numberlike(rng):
    start = rng.choice(["", "", "0", "0x", "0o", "0b", "-", "+", ".", "-0"])
    return start + "".join(rng.choices("0011789_.eE-+af", k=rng.randint(0, 4))) + rng.choice("018")


def mapping(rng, anchors):
    """Keys that repeat or only look different, and merges at any place."""
    parts = []
    for _ in range(rng.randint(1, 5)):
        merged = [f"*{name}" for name in rng.sample(anchors, min(len(anchors), rng.randint(1, 3)))]
        if merged and rng.random() < 0.3:
            parts.append(f"<<: {merged[0]}" if len(merged) == 1 else f"<<: [{', '.join(merged)}]")
        else:
            key = rng.choice(["a", "b", "c", "y", "on", "N", "8", "010", "1.50", "'<<'", '"n"'])
            parts.append(f"{key}: {rng.randrange(100)}")
    return f"{{{', '.join(parts)}}}"


def assert_alike(ours, theirs):
    """JSON writes a large float without a point, and Python would take 1 for true."""
    assert ours.keys() == theirs.keys()
    for key, value in theirs.items():
        if type(ours[key]) is float and type(value) is int:
            assert abs(value) >= 2**63, key
            value = float(value)
        assert (key, type(ours[key]), ours[key]) == (key, type(value), value)


@pytest.mark.parametrize("seed", SEEDS)
def test_scalars_keys_and_merges_mean_what_they_do_to_kubectl(tmp_path, as_kubectl, seed):
    rng, anchors = random.Random(seed), []
    texts = {*WORDS, *KNOWN, *TAGGED, *(numberlike(rng) for _ in range(2000))}
    lines = [f"  {json.dumps(f'of {text}')}: {text}" for text in sorted(texts)]
    for index in range(100):
        lines.append(f"  m{index}: &m{index} {mapping(rng, anchors)}")
        anchors.append(f"m{index}")
    file = saved(tmp_path, "\n".join(lines))

    assert_alike(read_file(file)[0].data["spec"], as_kubectl(file))


@pytest.mark.parametrize("line", ["a: .inf", "a: .NaN", "~: a", "<<: 1", "a: *absent"])
def test_what_kubectl_refuses_is_refused(tmp_path, as_kubectl, line):
    file = saved(tmp_path, f"  {line}")

    assert as_kubectl(file) is False
    with pytest.raises(InputError, match=r"thing\.yaml:5: "):
        read_file(file)
