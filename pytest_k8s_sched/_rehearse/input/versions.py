"""A snapshot is rehearsed on its own minor version of Kubernetes, or else with a warning."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._binaries import control_plane
from ..._binaries.cache import Damaged
from ..._errors import SchedError
from ..._settings import Settings
from ..findings import Finding
from ..problems import VersionMismatch
from .inventory import Inventory

_OLDEST = 21  # that the embedded cluster runs


def _minor(version: str) -> int | None:
    found = re.match(r"v?1\.(\d+)", version)
    return int(found[1]) if found else None


def on_own_version(settings: Settings, inventory: Inventory) -> Settings:
    """The settings with the snapshot's version, unless the user chose one, or it cannot be had."""
    minor = max(filter(None, map(_minor, inventory.versions.values())), default=0)
    chosen = settings.version_is_given or settings.bin_dir or settings.scheduler_bin
    if chosen or minor < _OLDEST or minor == _minor(settings.version):
        return settings
    own = replace(settings, version=f"1.{minor}")
    try:
        control_plane.locate(own)
    except Damaged:
        raise
    except SchedError as error:
        settings.say(str(error).partition("\n")[0])
        return settings
    return own


def mismatches(inventory: Inventory, running: str) -> Iterator[Finding]:
    """A warning for each snapshot of another minor version than the one that runs."""
    for file, version in inventory.versions.items():
        if (minor := _minor(version)) and minor != _minor(running):
            yield Finding(VersionMismatch(minor, running), warning=True, file=file)
