"""`check` on a repository: what it covers, and what its API server enforces."""
# ruff: noqa: F811

import re

import yaml
from commands import app, cli, pool, rehearsal  # noqa: F401
from support import COMMAND, command, require_version, started


def obj(version, kind, name, namespace="shop", **spec):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def kinds(findings):
    return {each["workload"].rpartition("/")[2]: each["kind"] for each in findings}


def test_what_was_not_rendered_is_counted_and_fails_strict_unless_it_is_known(cli, tmp_path):
    releases = [obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", f"r{n}") for n in range(30)]
    given = app("web", 1, 1), obj("grafana.integreatly.org/v1beta1", "GrafanaDashboard", "d")

    strict = cli("check", "--strict", *given, *releases)
    (known := tmp_path / "known.json").write_text(cli("check", "--json", *given, *releases).out)

    assert strict.code == 1
    assert "30 objects not checked. Checked 1 of 31 workloads" in strict.out
    assert "helmrelease/r29" in strict.out
    assert cli("check", "--strict", "--baseline", known, *given, *releases).code == 0


def test_invalid_objects_do_not_cost_the_others_their_results(cli):
    unread, refused = app("unread", "two", 1), app("refused", 2, 1, dnsPolicy="Never")

    done = cli("check", "--json", "--cure-time=0", unread, refused, app("big", 1, 64))

    assert done.code == 2
    assert kinds(done.data["findings"]) == {
        "unread": "invalid",
        "refused": "invalid",
        "big": "pending",
    }
    assert done.data["coverage"] == {"checked": 1, "workloads": 3, "gaps": []}
    assert re.search(r"input.yaml:1: .*spec.replicas.*\n.*input.yaml:\d+: .*dnsPolicy", done.err)
    assert cli("headroom", "--workload=web", refused, app("web", 1, 1)).code == 2


def test_each_reader_hears_of_an_invalid_object_once(tmp_path):
    objects = app("refused", 2, 1, dnsPolicy="Never"), app("web", 1, 1)
    (file := tmp_path / "input.yaml").write_text(yaml.safe_dump_all(objects))

    apart = command("check", "--warm", file)
    (baseline := tmp_path / "main.json").write_text(
        command("check", "--warm", "--json", file).stdout
    )
    texts = [apart.stdout, apart.stderr]
    for flags in ((), ("--baseline", baseline)):
        with started(*COMMAND, "check", "--warm", file, *flags) as process:
            texts.append(process.stdout.read())
            assert process.wait() == apart.returncode == 2

    assert [text.count("dnsPolicy") for text in texts] == [1, 1, 1, 1]


def test_a_workload_without_replicas_is_a_finding_or_not_checked_and_never_both(cli):
    short, off = app("short", 0, 1), app("off", 0, 1)
    short["metadata"]["annotations"] = {"k8s-sched.io/min-available": "2"}

    result = cli("check", "--json", "--cure-time=0", short, off).data

    assert kinds(result["findings"]) == {"short": "degraded"}
    assert result["unchecked"] == ["the pod templates of workloads with 0 replicas: deployment/off"]
    assert result["coverage"] == {"checked": 1, "workloads": 2, "gaps": []}


def policy(name, group, resource, expression, **binding):
    version = "admissionregistration.k8s.io/v1"
    rule = {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "operations": ["*"],
        "resources": [resource],
    }
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": expression}],
    }
    spec |= {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}} if binding else {}
    binding |= {"policyName": name, "validationActions": ["Deny"]}
    return (
        obj(version, "ValidatingAdmissionPolicy", name, None, **spec),
        obj(version, "ValidatingAdmissionPolicyBinding", name, None, **binding),
    )


def test_admission_policies_judge_manifests_as_written_and_their_pods(cli, rehearsal):
    require_version(rehearsal.scope, 30, "admission policies")
    least = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"least": "2"}}
    least["metadata"] = {"name": "least", "namespace": "shop"}
    named = {"name": "least", "parameterNotFoundAction": "Deny"}
    enough = "object.spec.replicas >= int(params.data.least)"

    done = cli(
        *("check", "--json", "--cure-time=0", least),
        *policy("enough", "apps", "deployments", enough, paramRef=named),
        *policy("no-host", "", "pods", "!has(object.spec.hostPID)"),
        *policy("lacking", "", "pods", "false", paramRef=named | {"name": "absent"}),
        *(app("pair", 2, 1), app("lone", 1, 1), app("nosy", 2, 1, hostPID=True)),
    )

    assert kinds(done.data["findings"]) == {"lone": "refused", "nosy": "refused"}
    assert done.data["coverage"]["gaps"] == ["validatingadmissionpolicy/lacking"]
    assert cli("check", app("lone", 1, 1)).code == 0  # the policies went with their twin


def test_operators_pods_are_placed_and_a_drain_only_warns(cli):
    version, disk = "postgresql.cnpg.io/v1", {"size": "1Gi"}
    huge = {"requests": {"memory": "64Gi"}}
    sets = [{"name": "a", "count": 1}, {"name": "b", "count": 2}]

    done = cli(
        *("check", "--json", "--drain-nodes", "--cure-time=0"),
        obj(version, "Cluster", "lone", instances=1, storage=disk),
        obj("monitoring.coreos.com/v1", "Prometheus", "huge", resources=huge),
        obj("monitoring.coreos.com/v1", "Alertmanager", "main"),
        obj("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "es", nodeSets=sets),
    )

    assert kinds(done.data["findings"]) == {"huge": "pending"}
    assert ("shop/cluster/lone", "blocked") in {
        (w["workload"], w["kind"]) for w in done.data["warnings"]
    }
    assert done.data["coverage"] == {"checked": 5, "workloads": 5, "gaps": []}


def test_a_cure_changes_each_custom_resources_own_field(cli):
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 1}
    high["metadata"] = {"name": "high"}
    typos = {
        "priorityClassName": "hihg",
        "affinity": {"nodeSelector": {"kubernetes.io/os": "linx"}},
    }

    done = cli(
        *("check", "--json", high),
        obj(
            "postgresql.cnpg.io/v1", "Cluster", "pg", instances=1, storage={"size": "1Gi"}, **typos
        ),
        obj("monitoring.coreos.com/v1", "Alertmanager", "main", priorityClassName="hihg"),
    )

    cures = [each["cure"] for each in (*done.data["findings"], *done.data["warnings"])]
    assert [(edit["object"], edit["path"]) for cure in cures for edit in cure["patch"]] == [
        ("shop/cluster/pg", "/spec/affinity/nodeSelector/kubernetes.io~1os"),
        ("shop/cluster/pg", "/spec/priorityClassName"),
        ("shop/alertmanager/main", "/spec/priorityClassName"),
    ]


def test_a_routed_canary_needs_room_for_twice_its_pods(cli):
    def rollout(name, replicas):
        spec = app(name, replicas, 3)["spec"] | {"strategy": {"canary": {"trafficRouting": {}}}}
        return obj("argoproj.io/v1alpha1", "Rollout", name, **spec)

    flags = "check", "--json", "--restart", "--cure-time=0"

    assert cli(*flags, rollout("web", 3)).code == 0
    assert [each["pods"] for each in cli(*flags, rollout("web", 4)).data["findings"]] == [2]


def test_a_volume_from_elsewhere_and_a_drivers_zone_label_hold_no_pod_up(cli):
    disk = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    zones = [{"matchLabelExpressions": [{"key": "topology.gke.io/zone", "values": ["b"]}]}]
    ssd = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "ssd"}}
    ssd |= {"provisioner": "pd.csi.storage.gke.io", "allowedTopologies": zones}
    volumes = [{"name": n, "persistentVolumeClaim": {"claimName": n}} for n in ("old", "new")]

    done = cli(
        *("check", "--json", ssd, pool("grows", 0, max=3, zones=["a", "b"])),
        obj("v1", "PersistentVolumeClaim", "old", volumeName="by-hand", **disk),
        obj("v1", "PersistentVolumeClaim", "new", storageClassName="ssd", **disk),
        app("web", 1, 1, volumes=volumes),
    )

    assert (done.code, kinds(done.data["warnings"])) == (0, {"old": "missing"})
    assert done.data["workloads"][0]["zones"] == {"b": 1}
