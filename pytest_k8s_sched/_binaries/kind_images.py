"""Which node image goes with the installed kind."""

import os
import re
from pathlib import Path

import yaml

from .._errors import InputError
from .._settings import Settings
from .control_plane import parse_version

IMAGE_VARIABLE = "K8S_SCHED_KIND_IMAGE"


def own_image(settings: Settings) -> str | None:
    """The node image that the user has named."""
    return settings.kind_image or os.environ.get(IMAGE_VARIABLE) or None


def node_image(kind_version: str, settings: Settings) -> tuple[str, str]:
    """A Kubernetes version and its image: the user's, that release of kind's, or an earlier one's."""
    if image := own_image(settings):
        tagged = re.search(r":v(1\.\d+\.\d+)", image)
        return tagged[1] if tagged and not settings.version_is_given else settings.version, image
    releases = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    found = re.search(r"v0\.(\d+)\.", kind_version)
    installed = int(found[1]) if found else max(releases)
    listed = [(release, *image) for release, each in releases.items() for image in each.items()]
    usable = [each for each in listed if each[0] <= installed]
    wanted = parse_version(settings.version)
    if not settings.version_is_given:
        wanted = wanted.rpartition(".")[0]

    def matching(images: list[tuple[int, str, str]]) -> list[tuple[int, str, str]]:
        return [each for each in images if f"{each[1]}.".startswith(f"{wanted}.")]

    fallback = [] if settings.version_is_given else usable
    for release, version, digest in matching(usable) or fallback:
        if release != installed:
            settings.say(
                f"no image of kind 0.{installed} is known for {wanted}: using 0.{release}'s"
            )
        return version, f"kindest/node:v{version}@sha256:{digest}"
    if wanted.count(".") == 2:
        settings.say(f"kind 0.{installed} is not known to list {wanted}: using its tag as it is")
        return wanted, f"kindest/node:v{wanted}"
    known = ", ".join(version for release, version, _ in usable if release == usable[0][0])
    later = matching(listed)
    raise InputError(
        f"kind 0.{installed} has no known node image for Kubernetes {wanted}. "
        + (f"Upgrade to kind 0.{later[-1][0]}, or give" if later else "Give")
        + " --sched-kind-image an image, or --sched-version a full version that its release notes list"
        + (f", such as {known}." if known else ".")
    )
