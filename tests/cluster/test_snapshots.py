"""Who may take a snapshot, and on which version it is rehearsed."""

import json

import pytest
import servers
import yaml
from support import DATA, ROOT

from pytest_k8s_sched._binaries import control_plane
from pytest_k8s_sched._cli import main
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._kube import kinds
from pytest_k8s_sched._kube.transport import retrying
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.input.essentials import SHAPES
from pytest_k8s_sched._rehearse.input.versions import on_own_version
from pytest_k8s_sched._settings import Settings

ROLE = (ROOT / "docs" / "examples" / "snapshot-role.yaml").read_text()


def test_the_role_in_the_docs_grants_exactly_what_a_snapshot_reads():
    rules = yaml.safe_load(ROLE)["rules"]
    granted = {(*r["apiGroups"], name, *r["verbs"]) for r in rules for name in r["resources"]}

    pools = {("karpenter.sh", "nodepools", "list"), ("", "configmaps", "get")}
    assert granted == {(kind.group, kind.plural, "list") for kind in SHAPES} | pools
    assert ROLE in (ROOT / "docs" / "twins.md").read_text()


def test_all_missing_permissions_are_named_at_once_and_the_role_supplies_them(
    cluster, tmp_path, capsys
):
    scope, output = cluster._scope, tmp_path / "out.yaml"
    binding = {**kinds.CLUSTER_ROLE_BINDING.header, "metadata": {"name": "reader"}}
    binding["roleRef"] = {"kind": "ClusterRole", "name": "k8s-sched-snapshot"}
    scope.write.create(yaml.safe_load(ROLE))
    scope.write.create(binding | {"subjects": [{"kind": "User", "name": "reader"}]})
    review = {"user": "reader", "resourceAttributes": {"verb": "list", "resource": "pods"}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    for attempt in retrying(lambda error: isinstance(error, AssertionError)):
        with attempt:  # the authorizer has a cache of its own, which cannot be watched
            assert scope.api.dry_run("POST", path, {"spec": review})["status"]["allowed"]

    def snapshot(user):
        config = json.loads(cluster.kubeconfig.read_text())
        config["users"][0]["user"]["as"] = user
        (tmp_path / "config").write_text(json.dumps(config))
        code = main(["snapshot", f"--kubeconfig={tmp_path / 'config'}", f"--output={output}"])
        return code, capsys.readouterr().err

    code, said = snapshot("nobody")
    assert code != 0
    assert [kind.plural for kind in SHAPES if kind.plural not in said] == []
    assert not output.exists()
    code, said = snapshot("reader")
    assert (code, "lacks" in said) == (0, False)


def of_version(version):
    text = (DATA / "snapshot-v1.yaml").read_text()
    return text.replace("kubernetes: 1.34.3", f"kubernetes: {version}")


@pytest.mark.parametrize(("given", "expected"), [({}, "1.31"), ({"version": "1.34.3"}, "1.34.3")])
def test_a_snapshot_chooses_the_version_unless_the_user_did(monkeypatch, given, expected):
    monkeypatch.setattr(control_plane, "locate", lambda settings: None)
    inventory = describe(list(read(of_version("1.31.9"))))

    assert on_own_version(Settings(**given), inventory).version == expected


def test_a_version_that_cannot_be_had_is_a_warning(twin, monkeypatch, capsys):
    text = of_version("1.99.1")
    with servers.http(lambda _: (404, b"")) as port:
        monkeypatch.setenv("K8S_SCHED_KUBERNETES_MIRROR", f"http://127.0.0.1:{port}")
        assert on_own_version(Settings(), describe(list(read(text)))) == Settings()
    assert "Cannot download Kubernetes 1.99" in capsys.readouterr().err

    twin.load(text)

    assert any("is of Kubernetes 1.99 and was rehearsed on 1." in note for note in twin.notes)
