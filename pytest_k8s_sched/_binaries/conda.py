"""Programs from conda-forge, installed once into the user's cache."""

import platform
import re
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path

from .._errors import InputError, SchedError
from .._settings import Settings

COMPONENTS = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager")
# A minor version and its full name share one download.
_PATCHES = {"1.21": 2, "1.29": 4, "1.30": 3, "1.31": 4, "1.32": 3, "1.33": 4, "1.34": 3}
_WAYS_OUT = (
    f"Give --sched-bin-dir a folder with {', '.join(COMPONENTS)}, "
    "or use --sched-cluster kind or --sched-cluster existing."
)


def parse_version(text: str) -> str:
    if not re.fullmatch(r"v?1\.\d+(\.\d+)?", text):
        raise InputError(f"--sched-version must look like 1.34 or 1.34.3, not {text!r}")
    return text.removeprefix("v")


def cached(name: str, fill: Callable[[Path], None], settings: Settings) -> Path:
    """A folder in the cache that exists whole or not at all, filled by one process at a time."""
    root = user_cache_path("pytest-k8s-sched")
    folder, partial = root / name, root / f"{name}.partial"
    if folder.exists():
        return folder
    from filelock import FileLock  # with asyncio, it would hold up every start

    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if not folder.exists():
                shutil.rmtree(partial, ignore_errors=True)
                try:
                    (partial / "result").mkdir(parents=True)
                    fill(partial / "result")
                    (partial / "result").rename(folder)
                    settings.say(f"installed in {folder}")
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise SchedError(f"Cannot install into {root}: {error}. XDG_CACHE_HOME moves it.") from None
    return folder


def install(name: str, specs: list[str], settings: Settings, remedy: str) -> Path:
    """The bin folder of a prefix that holds the packages."""

    async def download(prefix: Path) -> None:
        import rattler

        settings.say(f"looking for {', '.join(specs)} on conda-forge")
        scratch = prefix.parent
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=scratch / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        size = sum(record.size or 0 for record in records) / 1e6
        settings.say(f"downloading {len(records)} packages, {size:.0f} MB, once")
        with settings.terminal():
            await rattler.install(
                records, prefix, cache_dir=scratch / "packages", show_progress=True
            )

    def fill(prefix: Path) -> None:
        import asyncio

        # On a thread of its own, because the caller may be running an event loop.
        pool = ThreadPoolExecutor(1)
        try:
            pool.submit(asyncio.run, download(prefix)).result()
        except Exception as error:  # py-rattler's errors share no base class
            raise SchedError(
                f"Cannot install {', '.join(specs)} from conda-forge: {str(error).strip()}\n{remedy}"
            ) from None
        finally:
            pool.shutdown(wait=False)

    return cached(name, fill, settings) / "bin"


def control_plane(settings: Settings) -> Path:
    """The folder that holds the control plane's programs."""
    if folder := settings.bin_dir:
        own = {"kube-scheduler"} if settings.scheduler_bin else set()
        if missing := [c for c in COMPONENTS if c not in own and not shutil.which(folder / c)]:
            raise InputError(f"--sched-bin-dir: {folder} has no executable {', '.join(missing)}")
        return folder
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise SchedError(
            "conda-forge has the control plane only for Linux on x86-64, and this is "
            f"{sys.platform} on {platform.machine()}. {_WAYS_OUT}"
        )
    version = parse_version(settings.version)
    if version in _PATCHES:
        version += f".{_PATCHES[version]}"
    known = ", ".join(f"{minor}.{patch}" for minor, patch in _PATCHES.items())
    remedy = f"Tested values of --sched-version are {known}. {_WAYS_OUT}"
    return install(
        f"kubernetes-{version}", [f"kubernetes-server {version}.*", "etcd"], settings, remedy
    )
