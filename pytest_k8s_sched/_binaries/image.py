"""One file out of a container image, with every step checked against its digest."""

import posixpath
import re
import tarfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import orjson

from .._errors import SchedError
from .._objects import Obj
from . import download
from .docker_login import login_for

_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_REFERENCE = re.compile(
    r"(?:(?P<registry>localhost|[\w-]+[.:][\w.:-]+)/)?(?P<name>[\w./-]+)"
    r"(?::(?P<tag>[\w.-]+))?(?:@(?P<digest>sha256:[0-9a-f]{64}))?"
)
_LOOPBACK = ("127.0.0.1", "localhost")


class _Image:
    """One image in a registry, with the login that the registry has asked for."""

    def __init__(self, reference: str) -> None:
        if not (parts := _REFERENCE.fullmatch(reference)):
            raise ValueError("it is not REGISTRY/NAME:TAG or REGISTRY/NAME@sha256:DIGEST")
        self.version = parts["digest"] or parts["tag"] or "latest"
        self._registry = parts["registry"] or "docker.io"
        host = "registry-1.docker.io" if self._registry == "docker.io" else self._registry
        scheme = "http" if host.partition(":")[0] in _LOOPBACK else "https"
        self._base = f"{scheme}://{host}/v2/{parts['name']}"
        self._auth: Any = None

    def _answer(self, challenge: str) -> Any:
        """What a registry asks for: the login itself, or a token in exchange for it."""
        scheme, _, rest = challenge.partition(" ")
        login = login_for(self._registry)
        if scheme.lower() != "bearer":
            return login
        realm = (query := parse_keqv_list(parse_http_list(rest))).pop("realm")
        private = realm.startswith("https://") or urlsplit(realm).hostname in _LOOPBACK
        with download.get(realm, params=query, auth=login if private else None) as response:
            reply = response.json() if response.ok else {}

        def bearer(request: Any) -> Any:
            token = reply.get("token") or reply.get("access_token")
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        return bearer if reply else None

    def download(self, kind: str, reference: str, target: IO[bytes], again: bool = True) -> None:
        """Save a manifest or blob to `target`, and check it against its digest."""
        url, accept = f"{self._base}/{kind}/{reference}", {"Accept": ", ".join(_MANIFESTS)}
        with download.get(url, headers=accept, auth=self._auth) as response:
            if response.status_code == 401 and again:
                self._auth = self._answer(response.headers.get("WWW-Authenticate", ""))
                return self.download(kind, reference, target, again=False)
            if response.status_code in (401, 403):
                raise ValueError(f"the registry refuses us: run `docker login {self._registry}`")
            digest = f"sha256:{download.save(response, target)}"
        # Only a tag has to be taken at the registry's word, and a mirror need not give one.
        wanted = reference if ":" in reference else response.headers.get("Docker-Content-Digest")
        if wanted and wanted != digest:
            raise ValueError(f"the content does not match its digest {wanted}")
        return None

    def manifest(self, reference: str) -> Obj:
        """The image's manifest. Of a multi-platform index, the one for this machine."""
        with TemporaryFile() as file:
            self.download("manifests", reference, file)
            manifest: Obj = orjson.loads(file.read())
        if "manifests" not in manifest:
            return manifest
        wanted = {"os": "linux", "architecture": download.architecture()}
        for entry in manifest["manifests"]:
            if wanted.items() <= entry.get("platform", {}).items():
                return self.manifest(entry["digest"])
        raise ValueError(f"it has no build for {download.architecture()}")


def copy_out(tar: IO[bytes], path: str, target: Path) -> bool:
    """Copy the program at `path` out of a tar archive. False if the archive has none."""
    with tarfile.open(fileobj=tar) as archive:
        for member in archive:
            if posixpath.normpath(member.name).lstrip("/") == path and member.isfile():
                download.write_program(archive.extractfile(member), target)  # type: ignore[arg-type]
                return True
    return False


def extract(reference: str, path: str, target: Path, say: Callable[[str], None]) -> None:
    """Copy the program at `path` out of an image, from the last layer that has it."""
    try:
        image = _Image(reference)
        for layer in reversed(image.manifest(image.version)["layers"]):
            say(f"downloading {layer['size'] / 1e6:.0f} MB of {reference}, once")
            with TemporaryFile() as file:
                image.download("blobs", layer["digest"], file)
                if copy_out(file, path, target):
                    return
        raise ValueError(f"it holds no /{path}")
    except (OSError, ValueError, KeyError, tarfile.TarError) as error:
        raise SchedError(f"{reference} cannot be had: {error}") from None
