import pytest

pytestmark = pytest.mark.workers(1)
PORT = 54321


def host_port(address, protocol="TCP"):
    return [{"containerPort": 8080, "hostPort": PORT, "hostIP": address, "protocol": protocol}]


@pytest.fixture
def namespace(cluster):
    return cluster.namespace(privileged=True)


def test_one_port_serves_different_addresses_and_protocols(nodes, namespace):
    address = nodes[0].address
    other = "2001:db8::1" if ":" in address else "192.0.2.1"  # reserved for documentation
    ports = [host_port(address), host_port(other), host_port(address, "UDP")]

    pods = [namespace.pod(f"server-{index}", ports=each) for index, each in enumerate(ports)]

    assert [pod.wait_scheduled()[0].node for pod in pods] == [nodes[0].name] * 3


@pytest.mark.proves("NodePorts")
def test_a_port_on_all_addresses_conflicts_with_any_one(nodes, namespace):
    namespace.pod("everywhere", ports=host_port("0.0.0.0")).wait_scheduled()

    second = namespace.pod("second", ports=host_port(nodes[0].address))

    assert second.wait_unschedulable("free ports")


def server(name, address, protocol):
    """A busybox container that answers with its pod's name, and is Ready once it listens."""
    serve = {
        "TCP": "hostname >/tmp/index.html; httpd -f -p 8080 -h /tmp & wait",
        "UDP": "while :; do /bin/nc -n -u -l -p 8080 -e /bin/hostname & wait; done",
    }
    listening = ["sh", "-c", "netstat -lntu | grep -q ':8080 '"]
    return {
        "name": name,
        "command": ["sh", "-c", f"trap 'exit 0' TERM; {serve[protocol]}"],
        "ports": host_port(address, protocol),
        "readinessProbe": {"exec": {"command": listening}, "periodSeconds": 1, "timeoutSeconds": 5},
    }


@pytest.mark.real_kubelet
def test_each_address_and_protocol_reaches_its_own_pod(nodes, namespace):
    if nodes[0].raw["status"]["nodeInfo"]["operatingSystem"] != "linux":
        pytest.skip("needs a Linux node")
    address = nodes[0].address
    # IPv6 does not forward from its loopback address, so that one stays IPv4.
    ends = {"local": ("127.0.0.1", "TCP"), "tcp": (address, "TCP"), "udp": (address, "UDP")}
    if ":" in address:
        del ends["local"]
    servers = [namespace.pod(name, containers=[server(name, *end)]) for name, end in ends.items()]
    for each in servers:
        each.wait_running()
    ask = {
        "TCP": lambda ip: f"wget -qO- http://{f'[{ip}]' if ':' in ip else ip}:{PORT}/",
        "UDP": lambda ip: f"read -r a < <(echo | /bin/nc -n -u -w 10 {ip} {PORT}); echo $a",
    }
    script = "; ".join(ask[protocol](ip) for ip, protocol in ends.values())

    probe = namespace.pod(
        "probe", command=["sh", "-c", script], host_network=True, restart_policy="Never"
    )

    assert probe.wait_succeeded()[0].logs().split() == list(ends)
