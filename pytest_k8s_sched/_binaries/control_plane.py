"""Which source has the control plane for this machine and version."""

import os
import platform
import re
import shutil
import sys
from pathlib import Path

from .._errors import InputError, SchedError
from .._settings import Settings
from . import conda
from .cache import cached

COMPONENTS = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager")
# conda-forge's builds for Linux on x86-64, oldest first.
_ON_CONDA = (
    *("1.21.0", "1.21.2", "1.22.4", "1.23.5", "1.23.6", "1.24.3", "1.25.3", "1.29.4", "1.30.3"),
    *("1.31.4", "1.32.2", "1.32.3", "1.33.2", "1.33.4", "1.34.0", "1.34.3"),
)
_CONDA_ETCD = "etcd 3.4.16.*"
_MACHINES = {"linux": ("x86_64", "aarch64", "ppc64le", "s390x"), "darwin": ("arm64",)}
_WAYS_OUT = (
    f"Give --sched-bin-dir a folder with {', '.join(COMPONENTS)}, "
    "or use --sched-cluster kind or --sched-cluster existing."
)


def parse_version(text: str) -> str:
    """A version of Kubernetes without its "v". Raises InputError if it is none."""
    if not re.fullmatch(r"v?1\.\d+(\.\d+)?", text):
        raise InputError(f"--sched-version must look like 1.34 or 1.34.3, not {text!r}")
    return text.removeprefix("v")


def _on_conda(version: str) -> str | None:
    """The full version that conda-forge has for it, if any. Both names then share a download."""
    # Whoever mirrors only the releases cannot reach conda-forge.
    if os.environ.get("K8S_SCHED_KUBERNETES_MIRROR") and not os.environ.get(conda.MIRROR):
        return None
    return next((v for v in reversed(_ON_CONDA) if f"{v}.".startswith(f"{version}.")), None)


def locate(settings: Settings) -> Path:
    """The folder that holds the control plane's programs."""
    if folder := settings.bin_dir:
        own = {"kube-scheduler"} if settings.scheduler_bin else set()
        if missing := [c for c in COMPONENTS if c not in own and not shutil.which(folder / c)]:
            raise InputError(f"--sched-bin-dir: {folder} has no executable {', '.join(missing)}")
        return folder
    system, machine = str(sys.platform), platform.machine()
    if machine not in _MACHINES.get(system, ()):
        raise SchedError(
            "The control plane is published for Linux, and for macOS on Arm, and this is "
            f"{system} on {machine}. {_WAYS_OUT}"
        )
    version = parse_version(settings.version)
    packaged = _on_conda(version) if (system, machine) == ("linux", "x86_64") else None

    def fill(prefix: Path) -> None:
        from . import releases

        servers = f"kubernetes-server {packaged or version}.*"
        try:
            if packaged:
                conda.fetch([servers, _CONDA_ETCD], prefix, settings)
                return
            if system == "linux":
                (prefix / "bin").mkdir()
                releases.kubernetes(version, COMPONENTS[1:], prefix / "bin", settings.say)
            else:
                conda.fetch([servers], prefix, settings)
            releases.etcd(system, prefix / "bin", settings.say)
        except SchedError as error:
            raise SchedError(f"{error}\nTry another --sched-version. {_WAYS_OUT}") from None

    name = f"kubernetes-{packaged or f'{version}-{system}-{machine}'}"
    programs = [f"bin/{each}" for each in COMPONENTS]
    return cached(name, fill, settings, programs, f"--version {version}") / "bin"
