"""The second way that a cure offers."""

from commands import app, cli, guard, pool, rehearsal  # noqa: F401

# ruff: noqa: F811


def test_the_change_for_one_workload_gets_no_credit_for_another(cli):
    solo, web = app("solo", 1, 0.1), app("web", 3, 0.1)
    solo["metadata"]["annotations"] = {"k8s-sched.io/min-available": "1"}
    web["metadata"]["annotations"] = {"k8s-sched.io/min-available": "2"}
    nodes = pool("main", 2, zones=["a", "b"])

    result = cli("check", "--json", "--drain-nodes", "--lose-zones", nodes, solo, web).data

    cures = [each["cure"] for each in result["findings"] if each["workload"].endswith("solo")]
    others = [cure["other"] for cure in cures if cure["other"]]
    assert others
    assert all("/spec/replicas" in [op["path"] for op in other] for other in others)


def test_a_part_of_the_cure_is_not_offered_as_a_second_way(cli):
    done = cli(
        "check", "--json", "--drain-nodes", app("web", 1, 0.1), guard("web", maxUnavailable=0)
    )

    cure = done.data["findings"][0]["cure"]
    assert [each["path"] for each in cure["patch"]] == ["/spec/replicas", "/spec/maxUnavailable"]
    assert cure["other"] is None
