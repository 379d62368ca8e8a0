"""The parts of the autoscaler's driver that need neither the program nor a cluster."""

import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._binaries import autoscaler
from pytest_k8s_sched._binaries.released import Absent
from pytest_k8s_sched._settings import Settings
from pytest_k8s_sched.autoscaler._cloud import Cloud, CloudGroup
from pytest_k8s_sched.autoscaler._decision import _judged
from pytest_k8s_sched.autoscaler._log import KeepReason, Loop
from pytest_k8s_sched.autoscaler._protobuf import Message, field

SERVICE = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"


def test_fields_are_written_as_protobuf_specifies():
    assert field(1, 150) == bytes.fromhex("089601")
    assert field(2, "ab") == bytes.fromhex("12026162")
    assert field(1, -2) == bytes.fromhex("08feffffffffffffffff01")


@given(st.dictionaries(st.integers(1, 5000), st.integers(0, 2**64 - 1) | st.binary(max_size=300)))
def test_a_message_is_read_as_it_was_written(fields):
    message = Message(b"".join(field(*each) for each in fields.items()))

    assert message.numbers | message.parts == fields


def test_the_cloud_offers_only_candidates_and_notes_orders():
    grpc = pytest.importorskip("grpc")
    cloud = Cloud([CloudGroup("web/a", ["web-0", "web-1"], size=2, room=3, template=b"node")])
    no_proxy = [("grpc.enable_http_proxy", 0)]
    with cloud.serving() as address, grpc.insecure_channel(address, no_proxy) as channel:

        def call(name, *fields):
            return Message(channel.unary_unary(SERVICE + name)(b"".join(fields), timeout=30))

        def bounds(node):
            reply = call("NodeGroupForNode", field(1, field(2, node)))
            return Message(reply.parts.get(1, b"")).numbers

        cloud.admit({"web-1"})
        call("Refresh")
        assert [bounds(f"web-{i}") for i in range(3)] == [{2: 2, 3: 5}, {2: 1, 3: 5}, {}]
        call("NodeGroupIncreaseSize", field(1, 2), field(2, "web/a"))
        assert cloud.orders == {"web/a": 2}
        assert call("NodeGroupTemplateNodeInfo", field(1, "web/a")).parts == dict.fromkeys(
            (1, 2), b"node"
        )
        with pytest.raises(grpc.RpcError, match="UNIMPLEMENTED"):
            call("NodeGroupDeleteNodes")
    host, port = address.split(":")
    with socket.socket() as client:
        assert host == "127.0.0.1"
        assert client.connect_ex((host, int(port))) != 0


@pytest.mark.parametrize(
    ("node", "rejection"),
    [
        ("node", "Insufficient cpu; predicateName=Fit; reasons: Insufficient cpu; debugInfo="),
        ("Node", 'predicate "Fit" didn\'t pass (predicateReasons=[Insufficient cpu])'),
        ("Node", 'predicate "Fit" didn\'t pass (predicateReasons=[Insufficient cpu]; debugInfo=x)'),
    ],
)
def test_the_logs_of_old_and_new_releases_are_read(node, rejection):
    lines = (
        f"Pod shop/big can't be scheduled on web/a, predicate checking error: {rejection}",
        "Calculating unneeded nodes",
        f"{node} a may be removed",
        f"{node} b cannot be removed: not enough pod disruption budget to move shop/db-0",
        f"{node} c cannot be removed: a rule {{that is new}}",
    )

    loop = Loop("".join(f"I0101 00:00:00.000000 1 x.go:1] {line}\n" for line in lines))

    assert loop.is_complete
    assert loop.rejected == {"shop/big": {"web/a": "Insufficient cpu"}}
    assert loop.unneeded == {"a"}
    assert (loop.kept["b"].reason, loop.kept["b"].pod) == (KeepReason.PDB, "shop/db-0")
    assert loop.kept["c"].text == "a rule {that is new}"


def test_a_log_that_does_not_mention_a_candidate_is_an_error():
    with pytest.raises(SchedError, match="does not say what it makes of a"):
        _judged(Loop("Calculating unneeded nodes\nwe could do without a\n"), {"a"})


@pytest.mark.parametrize(
    ("version", "tag"), [("1.34.3", "v1.34.5"), ("v1.30", "v1.30.7"), ("1.40", "v1.36.1")]
)
def test_the_image_follows_the_version_of_kubernetes(version, tag, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    image = autoscaler.source(Settings(version=version))

    assert image == f"registry.k8s.io/autoscaling/cluster-autoscaler:{tag}"


def test_without_grpcio_the_extra_is_named_before_any_download(monkeypatch):
    monkeypatch.setattr(autoscaler, "find_spec", lambda _: None)

    with pytest.raises(Absent, match=r"no grpcio.*its extra `autoscaler`"):
        autoscaler.locate(Settings(autoscaler_image="127.0.0.1:1/none"))
