"""`always()` and `no_evictions()` without their `with`."""

from contextlib import nullcontext

import pytest

from pytest_k8s_sched import SchedWarning
from pytest_k8s_sched._waits.blocks import Block


def test_a_block_that_is_never_entered_gives_a_warning():
    with pytest.warns(SchedWarning, match=r"always\(\) has checked nothing"):
        Block("always", nullcontext())


def test_a_block_that_is_entered_gives_its_value_and_no_warning(recwarn):
    with Block("always", nullcontext(3)) as value:
        assert value == 3

    assert not recwarn
