"""One file out of a container image, with every step checked against its digest."""

import hashlib
import platform
import posixpath
import shutil
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import orjson
from oras.container import Container
from oras.provider import Registry

from .._errors import SchedError
from .._objects import Obj

_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_MAX_BYTES = 1024**3


class _Image:
    def __init__(self, reference: str) -> None:
        self.name = name = Container(reference)
        plain = name.registry.partition(":")[0] in ("127.0.0.1", "localhost")
        self._registry = registry = Registry(insecure=plain)
        registry.session.request = partial(registry.session.request, timeout=(5, 60))
        self._base = f"{registry.prefix}://{name.registry}/v2/{name.api_prefix}"

    def download(self, kind: str, reference: str, target: IO[bytes]) -> None:
        # Without its retries, which sleep for minutes where there is no network.
        request: Any = Registry.do_request.__wrapped__
        url, accept = f"{self._base}/{kind}/{reference}", {"Accept": ", ".join(_MANIFESTS)}
        with request(self._registry, url, headers=accept, stream=True) as response:
            if response.status_code != 200:
                raise ValueError(f"the registry answers {response.status_code} for {reference}")
            digest = hashlib.sha256()
            for chunk in response.iter_content(1 << 20):
                digest.update(chunk)
                target.write(chunk)
                if target.tell() > _MAX_BYTES:
                    raise ValueError(f"{reference} is larger than 1 GiB")
        # Only a tag has to be taken at the registry's word.
        wanted = reference if ":" in reference else response.headers.get("Docker-Content-Digest")
        if wanted != f"sha256:{digest.hexdigest()}":
            raise ValueError(f"the content does not match its digest {wanted}")
        target.seek(0)

    def manifest(self, reference: str) -> Obj:
        with TemporaryFile() as file:
            self.download("manifests", reference, file)
            manifest: Obj = orjson.loads(file.read())
        if "manifests" not in manifest:
            return manifest
        wanted = {"os": "linux", "architecture": _ARCHITECTURES.get(platform.machine())}
        for entry in manifest["manifests"]:
            if wanted.items() <= entry.get("platform", {}).items():
                return self.manifest(entry["digest"])
        raise ValueError(f"it has no build for {platform.machine()}")


def _copy_out(layer: IO[bytes], path: str, target: Path) -> bool:
    with tarfile.open(fileobj=layer) as archive:
        for member in archive:
            if posixpath.normpath(member.name).lstrip("/") == path and member.isfile():
                with archive.extractfile(member) as source, target.open("wb") as copy:  # type: ignore[union-attr]
                    shutil.copyfileobj(source, copy)
                target.chmod(0o755)
                return True
    return False


def extract(reference: str, path: str, target: Path, say: Callable[[str], None]) -> None:
    try:
        image = _Image(reference)
        for layer in reversed(image.manifest(image.name.digest or image.name.tag)["layers"]):
            say(f"downloading {layer['size'] / 1e6:.0f} MB of {reference}, once")
            with TemporaryFile() as file:
                image.download("blobs", layer["digest"], file)
                if _copy_out(file, path, target):
                    return
        raise ValueError(f"it holds no /{path}")
    except (OSError, ValueError, KeyError, tarfile.TarError) as error:
        cause = "the registry cannot be reached" if "Connection" in type(error).__name__ else error
        raise SchedError(f"{reference} cannot be had: {cause}") from None
