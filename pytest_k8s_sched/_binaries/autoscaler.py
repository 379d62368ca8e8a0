"""Which cluster-autoscaler a run takes. It has a release for each minor version of Kubernetes."""

from importlib.util import find_spec
from pathlib import Path

from .._settings import Settings
from .control_plane import parse_version
from .released import Absent, Released

_PROGRAM = Released(
    "cluster-autoscaler",
    "autoscaler",
    "registry.k8s.io/autoscaling/cluster-autoscaler",
    "cluster-autoscaler",
)
_LAST_PATCHES = {29: 5, 30: 7, 31: 5, 32: 7, 33: 6, 34: 5, 35: 2, 36: 1}


def source(settings: Settings) -> Path | str:
    """A program, or the image to take it from. Nothing is fetched."""
    wanted = int(parse_version(settings.version).split(".")[1])
    minor = min(_LAST_PATCHES, key=lambda known: abs(known - wanted))
    return _PROGRAM.source(settings, f"v1.{minor}.{_LAST_PATCHES[minor]}")


def locate(settings: Settings) -> Path:
    """The program. Raises Absent if it, or the library that talks to it, cannot be had."""
    found = source(settings)
    if not find_spec("grpc"):
        raise Absent(
            "grpcio",
            "cluster-autoscaler talks to its cloud by gRPC. "
            "Install grpcio, or this package with its extra `autoscaler`",
        )
    return _PROGRAM.fetch(found, settings)
