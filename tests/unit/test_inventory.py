"""What `check` makes of its input before any cluster starts."""

import io
import sys
from copy import deepcopy

import pytest
import yaml
from support import DATA, node, owner

from pytest_k8s_sched import _cli
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._errors import InputError
from pytest_k8s_sched._providers.embedded.node_specs import Workers
from pytest_k8s_sched._rehearse.input.adaptation import adapted
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.loading.likeness import likeness, own_result

WEB = owner("Deployment", "web", 2)


def typed(version, kind, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, **fields}


def webhook(kind, resource):
    hooks = [{"rules": [{"apiGroups": ["*"], "resources": [resource]}]}]
    return typed("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", webhooks=hooks)


@pytest.mark.parametrize(
    ("version", "kind", "hint"),
    [
        ("v1", "Servcie", "did you mean 'Service'"),
        ("batch/v1", "Cronjob", "did you mean 'CronJob'"),
        ("policy/v1", "PodDisruptionBudgets", "did you mean 'PodDisruptionBudget'"),
        ("autoscaling/v2", "HPA", "has no kind HPA"),
        ("autoscale/v2", "HorizontalPodAutoscaler", "needs the group autoscaling"),
        ("v1", "CronJob", "needs the group batch"),
        ("batch.k8s.io/v1", "CronJob", "needs the group batch"),
        ("policy.k8s.io/v1", "PodDisruptionBudget", "needs apiVersion policy/v1"),
        ("scheduling.k8s.oi/v1", "PriorityClass", "needs apiVersion scheduling.k8s.io/v1"),
        ("scheduling/v1", "PriorityClass", "needs apiVersion scheduling.k8s.io/v1"),
        ("storage.k8s.io/v1", "StorgeClass", "did you mean 'StorageClass'"),
        ("core/v1", "ResourceQuota", "needs apiVersion v1"),
    ],
)
def test_a_misspelt_kind_or_group_is_bad_input(version, kind, hint):
    with pytest.raises(InputError, match=hint):
        describe(read([WEB, typed(version, kind)])).require_valid()


@pytest.mark.parametrize(
    "other",
    [
        typed("apps.kruise.io/v1beta1", "StatefulSet"),
        typed("serving.knative.dev/v1", "Service"),
        typed("scheduling.x-k8s.io/v1alpha1", "PodGroup"),
        typed("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
        typed("kafka.strimzi.io/v1beta2", "Kafka", spec={"kafka": {"replicas": 3}}),
        typed("gateway.networking.k8s.io/v1", "Gateway"),
        typed("storage.k8s.io/v1", "CSIStorageCapacity"),
        typed("v1", "ConfigMap", data={"config": "kind: KubeSchedulerConfiguration"}),
        webhook("Mutating", "pods"),
        webhook("Validating", "deployments"),
    ],
    ids=lambda obj: obj["kind"],
)
def test_what_could_make_or_change_pods_is_unchecked(other):
    inventory = describe(read([WEB, other]))

    ((gap, (name,)),) = inventory.untried.items()
    assert gap.bears_on_pods
    assert name.removeprefix("default/") == f"{other['kind'].lower()}/x"
    assert not inventory.skipped


@pytest.mark.parametrize(
    "other",
    [
        typed("v1", "Secret"),
        typed("networking.k8s.io/v1", "Ingress"),
        typed("monitoring.coreos.com/v1", "ServiceMonitor"),
        typed("snapshot.storage.k8s.io/v1", "VolumeSnapshotClass"),
        typed("grafana.integreatly.org/v1beta1", "GrafanaDashboard"),
        webhook("Validating", "ingresses"),
    ],
    ids=lambda obj: obj["kind"],
)
def test_only_the_rest_has_no_bearing(other):
    inventory = describe(read([WEB, other]))

    assert (inventory.untried, inventory.skipped) == ({}, {other["kind"]: 1})


@pytest.mark.parametrize("rules", [3, [{"resources": True}], [{"resources": [], "apiGroups": 1}]])
def test_a_webhook_of_the_wrong_shape_matches_nothing(rules):
    hook = webhook("Mutating", "pods") | {"webhooks": [{"rules": rules}]}

    assert not describe(read([WEB, hook])).untried


def test_a_snapshot_whose_count_is_off_gets_a_warning():
    whole = yaml.safe_load((DATA / "snapshot-v1.yaml").read_text())

    assert describe(read(whole)).findings == ()
    (warning,) = describe(read(whole | {"items": whole["items"][:-1]})).findings
    assert warning.warning
    assert f"its count says {whole['count']}" in warning.message


def adapt(inventory, version="1.34.3"):
    return adapted(inventory, [], version, Workers(), ["default-scheduler"])


def test_neither_describing_nor_adapting_changes_what_it_is_given():
    documents = list(read([DATA / "snapshot-v1.yaml", WEB, node("n")]))
    before = deepcopy(documents)
    inventory = describe(documents)
    described = deepcopy(inventory.documents())

    assert adapt(inventory).documents() != described

    assert (documents, inventory.documents()) == (before, described)
    with pytest.raises(TypeError):
        inventory.existing["Node", "", "other"] = documents[0]


def labelled(name, selected, value, **fields):
    made = owner("Deployment", name, 2)
    made["spec"]["selector"] = {"matchLabels": {"app": selected}}
    made["spec"]["template"]["metadata"] = {"labels": {"app": value}}
    made["spec"]["template"]["spec"] |= fields
    return made


def test_objects_that_differ_only_in_their_names_share_a_dry_run():
    web, cart = labelled("web", "web", "web"), labelled("cart", "cart", "cart")
    nodes = [each.data for each in adapt(describe(read([node("a"), node("b")]))).documents()]

    assert (likeness(web), likeness(nodes[0])) == (likeness(cart), likeness(nodes[1]))
    assert own_result(web, cart)["spec"] == cart["spec"]
    assert own_result(*nodes)["status"] == nodes[1]["status"]
    assert own_result(*nodes)["metadata"]["labels"] == nodes[1]["metadata"]["labels"]


@pytest.mark.parametrize(
    "other",
    [
        labelled("Cart", "cart", "cart"),
        labelled("cart", "cart", "other"),
        labelled("cart", "a cart", "a cart"),
        labelled("cart", "c" * 64, "c" * 64),
        labelled("cart", "cart", "cart", dnsPolicy="Operators"),
    ],
)
def test_an_object_that_may_be_invalid_gets_its_own_dry_run(other):
    assert likeness(other) != likeness(labelled("web", "web", "web"))


def test_label_values_count_where_the_server_copies_them():
    spread = {"topologySpreadConstraints": [{"matchLabelKeys": ["app"]}]}

    assert len({likeness(labelled(name, name, name, **spread)) for name in "ab"}) == 2


def test_linked_folders_are_followed_and_read_once(tmp_path):
    (base := tmp_path / "base").mkdir()
    (base / "web.yaml").write_text(yaml.safe_dump(WEB))
    (top := tmp_path / "top").mkdir()
    for name, target in {"one": base, "two": base, "loop": top}.items():
        (top / name).symlink_to(target)

    assert [document.file for document in read(top)] == [str(top / "one" / "web.yaml")]
    (top / "gone.yaml").symlink_to(tmp_path / "absent")
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        list(read(top))


@pytest.mark.parametrize("text", [b"", b"---\n# nothing\n"])
def test_empty_standard_input_is_bad_input(monkeypatch, capsys, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))

    assert _cli.main(["check", str(DATA / "snapshot-v1.yaml"), "-"]) == 2
    assert "Standard input holds no objects" in capsys.readouterr().err
