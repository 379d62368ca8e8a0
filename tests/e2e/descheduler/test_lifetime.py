import pytest

from pytest_k8s_sched.descheduler import PodLifeTime, Policy

HOUR = 3600


@pytest.mark.needs("embedded")
@pytest.mark.proves("PodLifeTime")
def test_a_pod_lives_for_a_day(cluster, namespace, descheduler):
    policy = Policy(PodLifeTime(max_pod_life_time_seconds=24 * HOUR))
    (old,) = namespace.replica_set("old").wait_running()
    cluster.advance(23 * HOUR)
    namespace.replica_set("young").wait_running()
    assert descheduler.run(policy).evictions == []

    cluster.advance(2 * HOUR)

    assert [each.pod for each in descheduler.run(policy).evictions] == [old.name]
    assert descheduler.run(policy).evictions == []  # its replacement is new
