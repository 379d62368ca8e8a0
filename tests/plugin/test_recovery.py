"""kill -9, and a control plane that misbehaves."""

import http.client
import itertools
import json
import signal
import ssl
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from support import DATA, PYTEST, command, read_until, started

from pytest_k8s_sched._kube import kinds
from pytest_k8s_sched._ledger import records

COLD = True  # one test restarts its API server
CHANGES = """
def test_changes(cluster, nodes, namespace):
    nodes.label_zones("a", "b", "c")
    nodes[0].taint("a=b:NoSchedule")
    nodes[1].add_resource("example.com/x", 2)
    nodes[1].load(0.5, 0.5)
    nodes.balance()
    web = namespace.deployment("web", 4, priority_class_name=cluster.priority_class("p", 1))
    pause()
    assert len(web.wait_running()) == 4
"""
NO_PAUSE = "def pause(): ...\n"
PAUSE = "def pause():\n    print('PAUSED', flush=True)\n    input()\n"
# Dies before or after its n-th write in one phase, whatever that write is.
SUICIDE = """
import itertools, os
from pytest_k8s_sched._kube.transport import Transport
send, steps = Transport.open, itertools.count(1)

def step(method):
    phase = os.environ.get("PYTEST_CURRENT_TEST", "(end)")
    if method != "GET" and phase.endswith("({0})") and next(steps) == {1}:
        os.kill(os.getpid(), 9)

def dying(self, method, *rest, **named):
    step(method)
    reply = send(self, method, *rest, **named)
    step(method)
    return reply

Transport.open = dying
"""


@pytest.mark.parametrize(
    "moment",
    ["setup 7", "setup 20", "call 1", "call 16", "call 31", "teardown 4", "teardown 19", "end 2"],
)
def test_clean_undoes_a_run_killed_at_any_point(run, host, moment):
    before = host.state()
    source = NO_PAUSE + SUICIDE.format(*moment.split()) + CHANGES
    assert run(source, *host.options()).ret == -signal.SIGKILL
    assert host.state() != before

    done = command("clean", "--kubeconfig", host.kubeconfig)

    assert "cleaned up after 1 dead run" in done.stdout, done.stderr
    assert host.state() == before


def test_a_killed_xdist_worker_is_cleaned_up_by_the_run_itself(run, host):
    before = host.state()
    source = "import os\ndef pause(): os.kill(os.getpid(), 9)\n" + CHANGES
    source += "def test_next(nodes):\n    assert not nodes[0].raw['spec'].get('taints')"

    run(source, "-n1", *host.options()).assert_outcomes(failed=1, passed=1)

    assert host.state() == before


def test_a_live_run_and_later_changes_by_others_are_left_alone(run, pytester, host):
    before = host.state()
    pytester.makepyfile(test_victim=PAUSE + CHANGES)
    with started(*PYTEST, "-s", "test_victim.py", *host.options()) as victim:
        read_until(victim, "PAUSED")
        nodes = host.state()["nodes"]
        assert "because it is alive" in command("clean", "--kubeconfig", host.kubeconfig).stdout
        assert host.state()["nodes"] == nodes != before["nodes"]
        victim.kill()
    zone, node = "topology.kubernetes.io/zone", host.cache[kinds.NODE].get("worker-1")
    host.api.patch(node, {"metadata": {"labels": {zone: "theirs"}}})

    run("def test_next(namespace): ...", "test_user.py", *host.options()).assert_outcomes(passed=1)

    assert host.state()["nodes"]["worker-1"][0][zone] == "theirs"
    host.api.patch(node, {"metadata": {"labels": {zone: None}}})
    assert host.state() == before


def test_a_stored_journal_of_version_1_is_undone_and_a_newer_one_is_kept(host):
    api, before, node = host.api, host.state(), host.cache[kinds.NODE].get("worker-0")
    text = (DATA / "journal-v1.yaml").read_text().replace("NODE-UID", node["metadata"]["uid"])
    record = yaml.safe_load(text)
    mark = {"k8s-sched.io/created-by": "stored"}
    api.create({**kinds.NAMESPACE.header, "metadata": {"name": "k8s-sched-stored"}})
    api.create(
        {**kinds.PRIORITY_CLASS.header, "metadata": {"name": "p", "labels": mark}, "value": 1}
    )
    api.patch(
        node,
        {
            "metadata": {"labels": {"rack": "a"}},
            "spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]},
        },
    )
    api.create(record | {"data": record["data"] | {"version": "99"}})

    assert "Upgrade pytest-k8s-sched" in command("clean", "--kubeconfig", host.kubeconfig).stderr
    api.patch(record, {"data": {"version": "1", "heartbeat": f"{api.transport.now():.0f}"}})
    assert "because it is alive" in command("clean", "--kubeconfig", host.kubeconfig).stdout
    api.patch(record, record)
    assert command("clean", "--kubeconfig", host.kubeconfig).returncode == 0

    assert host.state() == before


def test_a_stored_journal_of_version_2_is_undone(host):
    api, text = host.api, (DATA / "journal-v2.yaml").read_text()
    for name in ("created", "changed"):
        metadata = {"name": name, "namespace": "default"}
        made = api.create({**kinds.CONFIG_MAP.header, "metadata": metadata, "data": {"a": "new"}})
        text = text.replace(f"{name.upper()}-UID", made["metadata"]["uid"])
    api.create(yaml.safe_load(text))

    assert command("clean", "--kubeconfig", host.kubeconfig).returncode == 0

    paths = (kinds.CONFIG_MAP.path("default", name) for name in ("created", "changed", "deleted"))
    assert [(api.find(path) or {}).get("data") for path in paths] == [None, *[{"a": "old"}] * 2]


@pytest.fixture
def faulty(host, tmp_path):
    """A proxy that refuses requests, loses replies, and ends watches early."""
    config = json.loads(host.kubeconfig.read_text())
    upstream = config["clusters"][0]["cluster"]["server"].removeprefix("https://")
    tls = ssl.create_default_context(cafile=host.plane.folder / "ca.crt")
    faults, injected = itertools.cycle([None, 429, None, 409, None, None, 500, None, "lost"]), []
    watches = itertools.cycle(["short", "short", 410])

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            watch = "watch=1" in self.path
            fault = next(watches if watch else faults)
            injected.append(fault)
            if isinstance(fault, int):
                status = {"message": "injected", "reason": "Conflict" if fault == 409 else "Other"}
                return self.answer(fault, [json.dumps(status).encode()])
            connection = http.client.HTTPSConnection(upstream, context=tls)
            with closing(connection):
                connection.request(self.command, self.path, body, dict(self.headers))
                reply = connection.getresponse()
                if fault != "lost":
                    self.answer(
                        reply.status, itertools.islice(reply, 5) if watch else [reply.read()]
                    )
            return None

        def answer(self, status, chunks):
            with suppress(OSError):
                self.send_response(status)
                self.end_headers()
                for chunk in chunks:
                    self.wfile.write(chunk)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = serving_context(host).wrap_socket(server.socket, server_side=True)
        server.block_on_close = False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{server.server_port}"
        (tmp_path / "config").write_text(json.dumps(config))
        yield tmp_path / "config", injected
        server.shutdown()


def serving_context(host):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(host.plane.folder / "server.crt", host.plane.folder / "server.key")
    return context


def test_a_run_survives_injected_faults(run, host, faulty):
    before, (file, injected) = host.state(), faulty

    run(NO_PAUSE + CHANGES, "--sched-repeat=2", *host.options(file)).assert_outcomes(passed=2)

    assert {429, 409, 500, 410, "lost", "short"} <= set(injected)
    assert host.state() == before


def test_a_run_survives_a_restart_of_the_api_server(pytester, host):
    before = host.state()
    pytester.makepyfile(
        PAUSE + CHANGES + "    web.scale(6)\n    assert len(web.wait_running()) == 6"
    )
    with started(*PYTEST, "-s", *host.options()) as process:
        read_until(process, "PAUSED")
        host.plane.stop("kube-apiserver")
        print(file=process.stdin, flush=True)
        host.plane.start_api_server()
        output = process.communicate()[0]

    assert process.returncode == 0, output
    assert host.state() == before
    assert host.api.items(records.PATH, records.SELECTOR) == []
