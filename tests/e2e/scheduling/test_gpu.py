import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ..specs import counts, tolerate
from . import gpu_driver

GPU = "nvidia.com/gpu"


@pytest.fixture(params=["own", "address"])
def source(request, monkeypatch):
    """Our own manifest, and the same one through the variable, from a server on loopback."""
    monkeypatch.delenv(gpu_driver.VARIABLE, raising=False)
    handler = partial(SimpleHTTPRequestHandler, directory=gpu_driver.OWN.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        if request.param == "address":
            threading.Thread(target=server.handle_request, daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}/{gpu_driver.OWN.name}"
            monkeypatch.setenv(gpu_driver.VARIABLE, address)
        yield


# Real nodes would install a driver for absent GPUs.
@pytest.mark.needs("simulated nodes")
@pytest.mark.proves("label")
def test_the_driver_goes_to_gpu_nodes_only(cluster, nodes, source, tmp_path):
    for node in nodes[:2]:
        node.label({f"{GPU}.present": "true"})
    nodes[0].taint(f"{GPU}=present:NoSchedule")

    driver = cluster.namespace(privileged=True).apply(gpu_driver.manifest(tmp_path))

    assert counts(driver, nodes) == [1, 1, 0]


@pytest.mark.serial
@pytest.mark.real_kubelet
@pytest.mark.needs("gpus")
def test_pods_can_use_gpus_once_the_driver_runs(cluster, tmp_path):
    namespace = cluster.namespace(privileged=True)
    namespace.apply(gpu_driver.manifest(tmp_path)).wait_running(timeout=900)

    user = namespace.pod(
        "cuda",
        image="nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0",
        requests={GPU: 1},
        tolerations=tolerate(GPU),
        restart_policy="Never",
    )

    assert "Test PASSED" in user.wait_succeeded(timeout=600)[0].logs()
