"""A real operator with CRDs and webhooks, run through install() and process()."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

MANIFESTS = os.environ.get("KUEUE_MANIFESTS")
pytestmark = [
    pytest.mark.skipif(not shutil.which("kueue"), reason="needs kueue v0.17 on PATH"),
    pytest.mark.skipif(not MANIFESTS, reason="needs KUEUE_MANIFESTS, the folder of its manifests"),
]

QUEUES = """
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: shared}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: any, resources: [{name: cpu, nominalQuota: 4}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team}
spec: {clusterQueue: shared}
"""


def manifests():
    source = Path(MANIFESTS, "default")  # as in its repository
    return (
        subprocess.check_output(["kubectl", "kustomize", source], text=True)
        if source.is_dir()
        else Path(MANIFESTS)
    )


@pytest.fixture(scope="module", autouse=True)
def kueue(module_cluster, tmp_path_factory):
    port, certificates = module_cluster.free_port(), module_cluster.certificate().cert.parent
    config = tmp_path_factory.mktemp("kueue") / "config.json"
    settings = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "webhook": {"host": "127.0.0.1", "port": port, "certDir": str(certificates)},
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "leaderElection": {"leaderElect": False},
        "internalCertManagement": {"enable": False},
        "integrations": {"frameworks": ["batch/job"]},
    }
    config.write_text(json.dumps(settings))
    module_cluster.install(manifests(), services={"kueue-system/kueue-webhook-service": port})
    module_cluster.process(
        ["kueue", f"--config={config}", "--feature-gates=VisibilityOnDemand=false"],
        env={"NAMESPACE": "kueue-system"},
        ready=port,
        mounts={"/etc/kueue/metrics/certs": certificates},
    )


@pytest.fixture
def submit(namespace):
    """Each Job takes three of the queue's four cores."""
    namespace.apply(QUEUES)

    def submit(name, priority=None):
        container = {"name": "c", "image": "pause", "resources": {"requests": {"cpu": 3}}}
        pod = {"containers": [container], "restartPolicy": "Never", "priorityClassName": priority}
        metadata = {"name": name, "labels": {"kueue.x-k8s.io/queue-name": "team"}}
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
        return namespace.apply(job | {"spec": {"template": {"spec": pod}}})

    return submit


def says(job, text):
    def test(workload):
        conditions = workload.get("status", {}).get("conditions", ())
        ours = workload["metadata"]["ownerReferences"][0]["name"] == job
        return ours and any(text in each["message"] for each in conditions)

    return test


def test_a_job_beyond_the_quota_waits_until_the_first_ends(namespace, submit):
    (running,) = submit("first").wait_running(count=1)
    second = submit("second")

    namespace.wait_for("workload", says("second", "insufficient unused quota for cpu"))
    assert second.pods() == []

    running.succeed()
    assert second.wait_running(count=1)


def test_a_higher_job_preempts_it(cluster, namespace, submit):
    low = submit("low")
    low.wait_running(count=1)

    high = submit("high", cluster.priority_class("high", 100))

    assert high.wait_running(count=1)
    namespace.wait_for("workload", says("low", "Preempted to accommodate"))
    assert low.wait_until(lambda pods: not pods) == []
