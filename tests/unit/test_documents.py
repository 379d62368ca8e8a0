import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import owner, pod

from pytest_k8s_sched import SchedError, SchedWarning
from pytest_k8s_sched._documents.parser import MAX_BYTES
from pytest_k8s_sched._documents.shapes import checked
from pytest_k8s_sched._documents.sources import SNAPSHOT, read, read_config

OBJECTS = [pod("a", "ns", {"k": "ünï 😀 }{ \\ud83d"}), owner("Deployment", "b", 2, "ns")]
CLEAN = yaml.safe_dump_all(OBJECTS, allow_unicode=True)
LIST = {"apiVersion": "v1", "kind": "List", "items": OBJECTS}


def data(source):
    return [document.data for document in read(source)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# note\n---\n---\n{CLEAN}---\n# nothing\n...\n".encode(),
        json.dumps(LIST, indent="\t").encode(),
        json.dumps(OBJECTS).encode(),
        yaml.safe_dump(LIST).encode(),
        "".join(map(json.dumps, OBJECTS)).encode(),
        "\r\n ".join(json.dumps(each, indent=2) for each in OBJECTS).encode("utf-16"),
        CLEAN.replace("replicas: 2", "replicas: 2.0").encode(),
    ],
    ids=[
        "crlf",
        "bom",
        "utf-16",
        "empty documents",
        "json with tabs",
        "json array",
        "list",
        "json in a row",
        "json from PowerShell",
        "2.0",
    ],
)
def test_a_file_as_really_saved_reads_like_a_clean_one(tmp_path, content):
    (file := tmp_path / "input").write_bytes(content)
    assert data(file) == OBJECTS
    assert type(data(file)[1]["spec"]["replicas"]) is int


TEXT = st.text(st.characters(codec="utf-8"), max_size=8) | st.sampled_from(
    ["1e3", "y", "089", "12:30", "on", "0755", "2024-01-01", "="]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
)


@given(VALUES)
def test_whatever_is_dumped_is_read_back(value):
    document = {"kind": "Thing", "value": value}
    assert data(json.dumps(document)) == [document]


@given(VALUES)
def test_a_snapshot_is_read_back_as_it_was_written(value):
    item = {"apiVersion": "v1", "kind": "Thing", "value": value}
    whole = SNAPSHOT | {"items": [item], "count": 1}
    assert data(yaml.dump(whole, Dumper=yaml.CSafeDumper, sort_keys=False)) == [item]


def test_a_key_given_twice_is_a_warning_and_the_last_value_counts():
    with pytest.warns(SchedWarning, match="<text>:2: 'kind' is given twice"):
        assert data("kind: A\nkind: B\n") == [{"kind": "B"}]


def test_dates_and_times_stay_text_and_merges_work():
    text = "base: &b {day: 2024-01-01, at: 12:30, k: 1}\nown: {<<: *b, k: 2}"
    assert data(text)[0]["own"] == {"day": "2024-01-01", "at": "12:30", "k": 2}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: [\n", r"bad.yaml:3: did not find expected"),
        ("a: 1\n\tb: 2\n", r"bad.yaml:2: .*tab"),
        ("a: {{ .Values.x }}", r"bad.yaml:1: .*unrendered template"),
        ("a: &a [*a]", r"alias \*a"),
        ("[" * 101 + "]" * 101, "deeper than the limit of 100"),
        ("[" * 100_000, "deep|depth"),
        (BOMB, "aliases expand past the limit"),
        ("a: \0", "not UTF-8"),
        ("a: .inf", "bad.yaml:1: this is not a usable number"),
        (CLEAN.replace("replicas: 2", "replicas: " + "9" * 30), "replicas .* so large a number"),
        ('{"kind": "A", "apiVersion": "v1"}\n\n{"kind": "B"}', "bad.yaml:3: .*no apiVersion"),
        ("replicaCount: 2", r"values, give .*`k8s-sched check CHART --values \S+bad.yaml`"),
        (
            f"Pulled: r/c:1\nDigest: sha256:0\n---\n{CLEAN}",
            "bad.yaml:1: .*helm pull.*helm template",
        ),
        (
            "Happy Helming!\nNAME: a\nLAST DEPLOYED: now\n",
            "bad.yaml:3: .*`helm template NAME CHART`",
        ),
        (f"#{' ' * 5000}\n{CLEAN}NOTES:\n1. Run: a: b", "NOTES. Give the output of `helm template"),
        ("just words", "bad.yaml:1: expected a Kubernetes object"),
        (
            "kind: List\nitems:\n- {kind: A, apiVersion: v1}\n- {kind: B}",
            "bad.yaml:4: .*no apiVersion",
        ),
        (
            "apiVersion: v1\nkind: Pod\nmetadata: {labels: {v: 1}}",
            "metadata.labels.v must be text.*quotes",
        ),
        (
            "apiVersion: apps/v1\nkind: Deployment\nspec: {}",
            "spec.template.spec.containers is missing",
        ),
        ("apiVersion: k8s-sched.io/v1\nkind: Snapshot\nversion: 2", "format version 2.*Upgrade"),
        ("apiVersion: k8s-sched.io/v1\nkind: Snapshot\nversion: 1\nitems: []", "cut short"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_gets_its_file_line_and_cause(tmp_path, text, message):
    (file := tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(SchedError, match=message):
        list(map(checked, read(file)))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (file := tmp_path / "huge.yaml").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    with pytest.raises(SchedError, match="larger than the limit of 2 GiB"):
        data(file)


def test_a_folder_gives_its_manifests_in_order(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.yml", "a.json", "sub/c.yaml", "notes.txt", ".hidden.yaml"):
        (tmp_path / name).write_text(json.dumps({"name": name}))
    assert [each["name"] for each in data(tmp_path)] == ["a.json", "b.yml", "sub/c.yaml"]


def test_a_configuration_is_found_in_its_config_map_and_must_be_the_only_one():
    wrapped = {"kind": "ConfigMap", "data": {"other": "{", "config.yaml": "kind: Wanted\nvalue: 1"}}
    assert read_config([{"kind": "Secret"}, wrapped], "Wanted").data["value"] == 1
    with pytest.raises(SchedError, match="more than one Wanted"):
        read_config([wrapped, {"kind": "Wanted"}], "Wanted")


@pytest.mark.parametrize("given", ["", "web", "web/Chart.yaml", "web/templates", "web/values.yaml"])
def test_any_part_of_a_chart_names_the_command_that_renders_it(tmp_path, given):
    (tmp_path / "web" / "templates").mkdir(parents=True)
    (tmp_path / "web" / "Chart.yaml").write_text("apiVersion: v2\nname: web")
    (tmp_path / "web" / "values.yaml").write_text("replicaCount: 1")
    (tmp_path / "web" / "templates" / "a.yaml").write_text("{{- if .Values.a }}\nkind: Pod")
    with pytest.raises(
        SchedError, match=f"`(helm template NAME|k8s-sched check) {tmp_path / 'web'}[ `]"
    ):
        list(map(checked, read(tmp_path / given)))


@pytest.mark.parametrize(
    "text", ["TOKEN=hunter2", "[hunter2]", "apiVersion: v1\nkind: Secret\nmetadata: hunter2"]
)
def test_an_error_does_not_quote_the_file(tmp_path, text):
    (file := tmp_path / "input").write_text(text)
    for reading in (lambda: list(map(checked, read(file))), lambda: read_config(file, "Wanted")):
        with pytest.raises(SchedError) as caught:
            reading()
        assert "hunter2" not in str(caught.value)
