import os
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from pytest_k8s_sched._binaries import autoscaler, descheduler
from pytest_k8s_sched._cli import main
from pytest_k8s_sched._errors import SchedError
from pytest_k8s_sched._settings import Settings, parsed

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")

# pytester gives each run a new home, which must not mean a new download.
os.environ["XDG_CACHE_HOME"] = str(user_cache_path())


def pytest_configure(config):
    """The runs that tests start share warm control planes, apart from the developer's own."""
    if not hasattr(config, "workerinput") and not config.getoption("sched_warm"):
        folder = tempfile.TemporaryDirectory(prefix="tests-")
        config.add_cleanup(folder.cleanup)
        config.add_cleanup(lambda: main(["down"]) if any(Path(folder.name).glob("*/*.pid")) else 0)
        os.environ["TMPDIR"] = tempfile.tempdir = folder.name


@pytest.fixture(scope="session")
def programs(pytestconfig):
    """This run's choice of Kubernetes, as keywords for a control plane that a test starts itself."""
    chosen = {name: pytestconfig.getoption(f"sched_{name}") for name in ("version", "bin_dir")}
    return {name: parsed(name, value) for name, value in chosen.items() if value}


@pytest.fixture(scope="module")
def warm(request):
    """Unless the module is about the control plane's own life, and says so with COLD."""
    return not getattr(request.module, "COLD", False)


@pytest.fixture
def run(pytester, warm):
    """Runs some test source as a user would, in a process of its own."""

    def run(source, *arguments):
        if warm and not any(str(each).startswith("--sched-cluster") for each in arguments):
            arguments = (*arguments, "--sched-warm")
        pytester.makepyfile(
            test_user="import pytest\nfrom pytest_k8s_sched import *\n" + dedent(source)
        )
        return pytester.runpytest_subprocess(
            "-p", "no:hypothesispytest", "-rs", *arguments, timeout=300
        )

    return run


def _located(program, required):
    try:
        return program.locate(Settings())
    except SchedError as error:
        if required:
            raise
        pytest.skip(str(error))


@pytest.fixture
def real_descheduler(pytestconfig):
    return _located(descheduler, pytestconfig.getoption("sched_require_descheduler"))


@pytest.fixture
def real_autoscaler(pytestconfig):
    return _located(autoscaler, pytestconfig.getoption("sched_require_autoscaler"))
