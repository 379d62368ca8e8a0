"""Programs from conda-forge."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._errors import SchedError
from .._settings import Settings
from .cache import cached
from .download import shown

MIRROR = "K8S_SCHED_CONDA_MIRROR"


def fetch(specs: list[str], prefix: Path, settings: Settings) -> None:
    """Install the packages, and what they depend on, into a prefix."""
    import asyncio

    import rattler

    channel = os.environ.get(MIRROR) or "conda-forge"

    async def download() -> None:
        settings.say(f"looking for {', '.join(specs)} on {shown(channel)}")
        scratch = prefix.parent
        records = await rattler.solve(
            [channel],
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

    # On a thread of its own, because the caller may be running an event loop.
    pool = ThreadPoolExecutor(1)
    try:
        pool.submit(asyncio.run, download()).result()
    except Exception as error:  # py-rattler's errors share no base class
        problem = f"Cannot install {', '.join(specs)} from {channel}: {str(error).strip()}"
        raise SchedError(f"{shown(problem)}\n{MIRROR} names a mirror of conda-forge.") from None
    finally:
        pool.shutdown(wait=False)


def install(name: str, specs: list[str], settings: Settings, remedy: str) -> Path:
    """The bin folder of a prefix that holds the packages, installed once into the user's cache."""
    try:
        return cached(name, lambda prefix: fetch(specs, prefix, settings), settings) / "bin"
    except SchedError as error:
        raise SchedError(f"{error} {remedy}".strip()) from None
