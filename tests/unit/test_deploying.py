"""Hooks, sync waves, autoscalers and operators' pods, before any cluster starts."""

import re
from copy import deepcopy
from pathlib import Path

import pytest
import yaml
from support import node, owner, pod_spec

from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._errors import InputError
from pytest_k8s_sched._providers.embedded.node_specs import Workers
from pytest_k8s_sched._rehearse.input.adaptation import adapted
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.input.remarks import Gap
from pytest_k8s_sched._rehearse.input.stand_ins import in_own_terms
from pytest_k8s_sched._rehearse.problems import Invalid
from pytest_k8s_sched._rehearse.result import Result

HELM, WEIGHT = "helm.sh/hook", "helm.sh/hook-weight"
ARGO, WAVE = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave"
POD = ("spec", "template", "spec")


def obj(version, kind, name, notes=None, **spec):
    metadata = {"name": name, "annotations": notes}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def job(name, notes, **fields):
    return obj("batch/v1", "Job", name, notes, template={"spec": pod_spec(**fields)})


def app(name, notes=None, replicas=1, **fields):
    made = owner("Deployment", name, replicas, pods=pod_spec(**fields))
    made["metadata"]["annotations"] = notes
    return made


def postgres(**spec):
    spec = {"instances": 3, "storage": {"size": "5Gi"}} | spec
    return obj("postgresql.cnpg.io/v1", "Cluster", "pg", **spec)


def loaded(*source):
    inventory = describe(read(list(source)))
    return adapted(inventory, [], "1.34.3", Workers(), ["default-scheduler"])


def spec_of(draft, name, kind="StatefulSet"):
    return draft.manifests[kind, "default", name].data["spec"]


def order(draft):
    names = ((p, " ".join(d.data["metadata"]["name"] for d in p.documents)) for p in draft.phases())
    return [f"run {text}" if phase.ends else text for phase, text in names]


def test_helm_runs_its_hooks_one_by_one_and_before_the_charts_quota():
    draft = loaded(
        obj("v1", "ResourceQuota", "quota"),
        app("web"),
        job("late", {HELM: "post-install"}),
        job("a", {HELM: "pre-install", WEIGHT: "10"}),
        job("c", {HELM: "pre-install", WEIGHT: "-5"}),
        job("b", {HELM: "pre-install,pre-upgrade", WEIGHT: "-5"}),
        job("never", {HELM: "pre-delete"}),
    )

    assert order(draft) == ["run b", "run c", "run a", "quota web", "run late"]
    assert draft.untried == {Gap.OTHER_HOOKS: ("default/job/never",)}


def test_argo_cd_orders_by_wave_and_waits_for_jobs():
    draft = loaded(
        app("front", {WAVE: "2"}),
        job("last", {WAVE: "2"}),
        job("seed", {WAVE: "1"}),
        job("beside", {ARGO: "Sync", WAVE: "1"}),
        app("db"),
        job("first", {ARGO: "PreSync", HELM: "post-install", WAVE: "9"}),
    )

    assert order(draft) == ["run first", "db", "run beside seed", "front last"]
    assert [phase.scales for phase in draft.phases()] == [False, False, False, True]


@pytest.mark.parametrize(
    ("hook", "account", "warnings"),
    [
        ({HELM: "pre-install"}, None, [False]),
        ({HELM: "pre-install"}, {HELM: "pre-install"}, []),
        ({HELM: "pre-install"}, {HELM: "pre-install", WEIGHT: "1"}, [False]),
        ({HELM: "post-install"}, None, []),
        ({ARGO: "PreSync"}, None, [True]),
    ],
)
def test_a_hook_cannot_use_what_comes_after_it(hook, account, warnings):
    draft = loaded(
        obj("v1", "ServiceAccount", "sa", account), job("j", hook, serviceAccountName="sa")
    )

    assert [each.warning for each in draft.findings] == warnings
    assert all("needs the ServiceAccount sa" in each.message for each in draft.findings)


def test_a_hook_can_use_what_another_file_brings(tmp_path):
    (file := tmp_path / "platform.yaml").write_text(
        yaml.safe_dump(obj("v1", "ServiceAccount", "sa"))
    )

    assert not loaded(file, job("j", {HELM: "pre-install"}, serviceAccountName="sa")).findings


def test_a_release_that_comes_with_its_workloads_is_rendered():
    releases = [obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", name) for name in ("shop", "other")]
    marks = {"app.kubernetes.io/instance": "shop", "app.kubernetes.io/managed-by": "Helm"}
    (web := app("web"))["metadata"]["labels"] = marks

    assert loaded(*releases, web).untried == {Gap.NOT_RENDERED: ("default/helmrelease/other",)}


def test_one_missing_name_is_one_warning():
    (warning,) = loaded(*(app(name, priorityClassName="high") for name in "abc")).findings

    assert warning.problem.others == ("default/deployment/b", "default/deployment/c")


def test_what_makes_a_secret_stands_for_it():
    names = ("sealed", "fetched", "absent")
    volumes = [{"name": name, "secret": {"secretName": name}} for name in names]
    draft = loaded(
        app("web", volumes=volumes),
        obj("bitnami.com/v1alpha1", "SealedSecret", "sealed"),
        obj("external-secrets.io/v1", "ExternalSecret", "x", target={"name": "fetched"}),
    )

    assert draft.untried == {Gap.CONFIG_MAPS_AND_SECRETS: ("default/secret/absent",)}


@pytest.mark.parametrize(
    ("kind", "written", "notes", "tried", "warns"),
    [
        ("HorizontalPodAutoscaler", 1, None, 3, True),
        ("HorizontalPodAutoscaler", None, None, 3, False),
        ("HorizontalPodAutoscaler", 0, None, 0, False),
        ("ScaledObject", 0, None, 1, False),
        ("ScaledObject", 1, {"autoscaling.keda.sh/paused-replicas": "0"}, 0, False),
    ],
)
def test_an_autoscaler_sets_the_replicas(kind, written, notes, tried, warns):
    version = "keda.sh/v1alpha1" if kind == "ScaledObject" else "autoscaling/v2"
    spec = {"scaleTargetRef": {"name": "web"}, "minReplicas": 3, "maxReplicas": 5}

    draft = loaded(app("web", replicas=written), obj(version, kind, "x", notes, **spec))

    assert spec_of(draft, "web", "Deployment")["replicas"] == tried
    assert [each.kind for each in draft.findings] == (["undercut"] if warns else [])


@pytest.mark.parametrize(
    ("mode", "policy", "wanted"),
    [
        ("Initial", {}, ("3", "6000m")),
        ("Off", {}, ("1", "2")),
        (None, {"mode": "Off"}, ("1", "2")),
        (None, {"controlledValues": "RequestsOnly"}, ("2", "2")),
        (None, {"controlledResources": ["memory"]}, ("1", "2")),
        (None, {"containerName": "other"}, ("1", "2")),
    ],
)
def test_a_vpa_raises_requests_to_its_floor(mode, policy, wanted):
    policies = [{"containerName": "*", "minAllowed": {"cpu": "3"}} | policy]
    spec = {
        "targetRef": {"kind": "Deployment", "name": "web"},
        "updatePolicy": {"updateMode": mode},
    }
    spec["resourcePolicy"] = {"containerPolicies": policies}
    vpa = obj("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "v", **spec)
    sized = {"name": "c", "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}}}

    draft = loaded(app("web", containers=[sized]), vpa)

    resources = spec_of(draft, "web", "Deployment")["template"]["spec"]["containers"][0][
        "resources"
    ]
    assert (resources["requests"]["cpu"], resources["limits"]["cpu"]) == wanted
    path = (*POD, "containers", 0, "resources", "requests", "cpu")
    label, _ = draft.written_at("default/deployment/web", path)
    assert label.endswith("/web" if wanted[0] == "1" else "/v")


@pytest.mark.parametrize(
    ("canary", "surge"),
    [
        ({"maxSurge": 2}, 2),
        ({"maxSurge": 2, "trafficRouting": {}}, "100%"),
        ({"trafficRouting": {}, "dynamicStableScale": True, "steps": [{"setWeight": 30}]}, "70%"),
    ],
)
def test_a_canary_surges_as_its_routing_asks(canary, surge):
    spec = app("web")["spec"] | {"strategy": {"canary": canary}}

    draft = loaded(obj("argoproj.io/v1alpha1", "Rollout", "web", **spec))

    limits = spec_of(draft, "web-rollout", "Deployment")["strategy"]["rollingUpdate"]
    assert limits["maxSurge"] == surge


def test_prometheus_has_shards_sidecars_and_volumes():
    claim = {"spec": {"resources": {"requests": {"storage": "9Gi"}}}}
    own = [{"name": "config-reloader", "resources": {"limits": {"cpu": "1"}}}, {"name": "proxy"}]
    spec = {"shards": 2, "replicas": 3, "thanos": {}, "containers": own}
    spec |= {"storage": {"volumeClaimTemplate": claim}, "podMetadata": {"labels": {"team": "a"}}}

    draft = loaded(obj("monitoring.coreos.com/v1", "Prometheus", "k8s", **spec))

    assert [key[2] for key in draft.manifests] == ["prometheus-k8s", "prometheus-k8s-shard-1"]
    made = spec_of(draft, "prometheus-k8s-shard-1")
    containers = {each["name"]: each for each in made["template"]["spec"]["containers"]}
    assert list(containers) == ["prometheus", "config-reloader", "thanos-sidecar", "proxy"]
    assert containers["config-reloader"]["resources"]["limits"] == {"cpu": "1", "memory": "50Mi"}
    labels = made["template"]["metadata"]["labels"]
    assert (made["replicas"], labels["team"], labels["operator.prometheus.io/shard"]) == (
        3,
        "a",
        "1",
    )
    assert made["volumeClaimTemplates"] == [
        {
            "metadata": {"name": "prometheus-k8s-db"},
            "spec": claim["spec"] | {"accessModes": ["ReadWriteOnce"]},
        }
    ]


@pytest.mark.parametrize(
    ("affinity", "rules"),
    [
        ({}, ["preferred"]),
        ({"podAntiAffinityType": "required"}, ["required"]),
        ({"podAntiAffinityType": "required", "enablePodAntiAffinity": False}, []),
    ],
)
def test_postgres_has_its_anti_affinity(affinity, rules):
    made = spec_of(loaded(postgres(affinity=affinity)), "pg-instance")["template"]["spec"]

    assert [
        key.partition("During")[0] for key in made["affinity"].get("podAntiAffinity", ())
    ] == rules


@pytest.mark.parametrize(
    ("spec", "limits"),
    [({}, ["maxUnavailable"]), ({"instances": 1}, ["minAvailable"]), ({"enablePDB": False}, [])],
)
def test_postgres_has_its_pdb(spec, limits):
    pdbs = [each for each in loaded(postgres(**spec)).everything() if "Budget" in each["kind"]]

    assert [key for each in pdbs for key in each["spec"] if key != "selector"] == limits


def test_elasticsearch_has_defaults_only_where_a_node_set_says_nothing():
    main = {"name": "elasticsearch", "resources": {"limits": {"memory": "8Gi"}}}
    own = {"spec": {"affinity": {}, "containers": [{"name": "side"}, main]}}
    sets = [{"name": "m", "count": 3}, {"name": "d", "count": 2, "podTemplate": own}]

    draft = loaded(obj("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "es", nodeSets=sets))

    usual, given = (spec_of(draft, f"es-es-{name}")["template"]["spec"] for name in "md")
    assert usual["containers"][0]["resources"]["requests"] == {"memory": "2Gi"}
    assert (list(usual["affinity"]), given["affinity"]) == (["podAntiAffinity"], {})
    assert given["containers"][0]["resources"] == main["resources"]
    assert spec_of(draft, "es-es-default", "PodDisruptionBudget")["maxUnavailable"] == 1
    found = draft.written_at(
        "default/elasticsearch/es:es-es-d", (*POD, "containers", 0, "resources")
    )
    there = ("spec", "nodeSets", 1, "podTemplate", "spec", "containers", 1, "resources")
    assert found == ("default/elasticsearch/es", there)


@pytest.mark.parametrize(
    ("path", "there"),
    [
        (("spec", "replicas"), ("spec", "instances")),
        ((*POD, "tolerations", "-"), ("spec", "affinity", "tolerations", "-")),
        ((*POD, "containers", 0, "resources", "limits"), ("spec", "resources", "limits")),
        (("spec", "podManagementPolicy"), None),
    ],
)
def test_a_field_of_the_workload_leads_back_to_the_custom_resource(path, there):
    label = "default/cluster/pg"

    assert loaded(postgres()).written_at(label, path) == (there and (label, there))


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (postgres(instances="three"), "spec.instances must be a whole number, not text"),
        (
            postgres(affinity={"tolerations": ["spot"]}),
            "spec.affinity.tolerations[0] must be a mapping, not text",
        ),
        (
            obj("batch/v1", "CronJob", "c", jobTemplate=job("j", None, priority="high")),
            "spec.jobTemplate.spec.template.spec.priority must be a whole number, not text",
        ),
    ],
)
def test_a_field_of_the_wrong_type_is_named_as_the_user_wrote_it(resource, message):
    (found,) = loaded(app("web"), resource).findings

    assert found.problem == Invalid(message)


def test_a_value_that_looks_like_a_field_is_left_as_it_is():
    fields = {("spec",): ("default/cronjob/c", ("spec", "jobTemplate", "spec"))}
    rest = 'fieldPath: Invalid value: "spec.nodename": supported values: "spec.nodeName"'

    assert in_own_terms(fields, f"spec.{rest}") == f"spec.jobTemplate.spec.{rest}"


def test_an_object_with_an_empty_kind_is_invalid_and_no_workload():
    draft = loaded(app("web"), {"apiVersion": "v1", "kind": "", "metadata": {"name": "x"}})

    assert (len(draft.invalid()), Result(draft, "1.34.3").coverage()) == (1, (1, 1))


def test_a_field_that_only_the_stand_in_has_keeps_its_name():
    message = 'StatefulSet.apps "pg-instance" is invalid: spec.serviceName: Invalid value'

    assert in_own_terms(loaded(postgres()).fields["default/cluster/pg"], message) == message


@pytest.mark.parametrize(
    ("spec", "running", "made"),
    [({}, 3, 0), ({"instances": 4}, 0, 2), ({"resources": {"requests": {"cpu": "1"}}}, 0, 2)],
)
def test_pods_that_run_already_count_once(spec, running, made):
    term = {"topologyKey": "kubernetes.io/hostname"}
    apart = {"preferredDuringSchedulingIgnoredDuringExecution": [{"podAffinityTerm": term}]}
    parent = {"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "name": "pg"}
    pods = [obj("v1", "Pod", f"pg-{n}", containers=[{"name": "postgres"}]) for n in range(3)]
    for pod in pods:
        pod["metadata"] |= {"uid": "u", "ownerReferences": [parent | {"controller": True}]}
        pod["spec"] |= {"nodeName": "n", "affinity": {"podAntiAffinity": apart}}

    draft = loaded(node("n"), *pods, postgres(**spec))

    assert (sum(key[0] == "Pod" for key in draft.existing), len(draft.manifests)) == (running, made)


PAGE = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
DECLARATION = re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1]


def test_the_declaration_in_the_docs_works_and_changes_no_input():
    source = [obj("rabbitmq.com/v1beta1", "RabbitmqCluster", "mq", replicas=3), DECLARATION]
    documents = list(read(source))
    before = deepcopy(documents)

    made = spec_of(describe(documents), "mq-server")

    assert (made["replicas"], made["selector"]) == (
        3,
        {"matchLabels": {"app.kubernetes.io/name": "mq"}},
    )
    assert made["volumeClaimTemplates"][0]["spec"]["resources"] == {"requests": {"storage": "10Gi"}}
    assert documents == before


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("group: rabbitmq.com", "group: rabbitmq.com/v1", "without a version"),
        ("makes:", "make:", "no field spec.make"),
        ("$(spec.replicas)", "$(replicas)", "the path replicas must start with spec"),
        (
            "      kind: StatefulSet",
            "      kind: StatefulSet\n      $iff: a",
            r"did you mean '\$if'",
        ),
    ],
)
def test_a_wrong_declaration_is_bad_input(right, wrong, message):
    with pytest.raises(InputError, match=message):
        loaded(app("web"), DECLARATION.replace(right, wrong))


def test_a_field_that_just_misses_one_of_the_declaration_is_a_warning():
    queue = obj("rabbitmq.com/v1beta1", "RabbitmqCluster", "mq", replica=3, image="x", resources={})

    (found,) = describe(read([queue, postgres(), DECLARATION])).findings

    assert (found.workload, found.warning) == ("default/rabbitmqcluster/mq", True)
    assert found.problem == Invalid("it sets spec.replica, but its declaration reads spec.replicas")


@pytest.mark.parametrize(
    ("group", "plural", "listed"),
    [("argoproj.io", "rollouts", True), ("*", "*", True), ("argoproj.io", "applications", False)],
)
def test_a_custom_resource_that_a_policy_matches_is_not_checked(group, plural, listed):
    rules = {"resourceRules": [{"apiGroups": [group], "resources": [plural]}]}
    version = "admissionregistration.k8s.io/v1"
    policy = obj(version, "ValidatingAdmissionPolicy", "few", matchConstraints=rules)
    rollout = obj("argoproj.io/v1alpha1", "Rollout", "web", template={"spec": pod_spec()})

    untried = describe(read([policy, rollout])).untried

    assert ("default/rollout/web" in untried.get(Gap.POLICIES_ON_OPERATORS, ())) == listed
