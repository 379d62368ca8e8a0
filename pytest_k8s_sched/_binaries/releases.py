"""Programs from the releases of Kubernetes and etcd, checked against their published sums."""

import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from .._errors import SchedError
from . import download
from .image import copy_out

ETCD = "v3.6.5"
_SITES = {
    "K8S_SCHED_KUBERNETES_MIRROR": "https://dl.k8s.io",
    "K8S_SCHED_ETCD_MIRROR": "https://github.com/etcd-io/etcd/releases/download",
}
Say = Callable[[str], None]


@contextmanager
def _site(variable: str, what: str) -> Iterator[str]:
    """The address of the site or its mirror. A failure in the block names that variable."""
    try:
        yield (os.environ.get(variable) or _SITES[variable]).rstrip("/")
    except (ValueError, KeyError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise SchedError(
            f"Cannot download {what}: {error}. {variable} names a mirror of {_SITES[variable]}."
        ) from None


def _text(url: str) -> str:
    with download.get(url) as response:
        download.save(response, body := BytesIO())
    return body.read().decode(errors="replace").strip()


@contextmanager
def _checked(url: str, checksum: str, say: Say) -> Iterator[IO[bytes]]:
    """A download in a temporary file, once it matches its checksum."""
    with TemporaryFile() as file:
        with download.get(url) as response:
            size = int(response.headers.get("Content-Length", 0)) / 1e6
            say(f"downloading {download.shown(url)}{f', {size:.0f} MB' if size else ''}, once")
            if download.save(response, file) != checksum.lower():
                raise ValueError(f"{download.shown(url)} does not match its published SHA-256")
        yield file


def kubernetes(version: str, programs: Iterable[str], folder: Path, say: Say) -> None:
    """Download these programs, for Linux, into the folder. A minor version means its last patch."""
    with _site("K8S_SCHED_KUBERNETES_MIRROR", f"Kubernetes {version}") as site:
        exact = version.count(".") == 2
        tag = f"v{version}" if exact else _text(f"{site}/release/stable-{version}.txt")
        if not re.fullmatch(r"v1\.\d+\.\d+", tag):
            raise ValueError(f"stable-{version}.txt names no version")
        for name in programs:
            url = f"{site}/release/{tag}/bin/linux/{download.architecture()}/{name}"
            with _checked(url, _text(f"{url}.sha256")[:64], say) as file:
                download.write_program(file, folder / name)


def etcd(system: str, folder: Path, say: Say) -> None:
    """Download etcd for that operating system into the folder."""
    stem = f"etcd-{ETCD}-{system}-{download.architecture()}"
    archive = f"{stem}.tar.gz" if system == "linux" else f"{stem}.zip"
    with _site("K8S_SCHED_ETCD_MIRROR", f"etcd {ETCD}") as site:
        sums = _text(f"{site}/{ETCD}/SHA256SUMS")
        line = re.search(rf"^(\w{{64}}) [ *](?:\./)?{re.escape(archive)}\s*$", sums, re.M)
        if not line:
            raise ValueError(f"its SHA256SUMS lists no {archive}")
        with _checked(f"{site}/{ETCD}/{archive}", line[1], say) as file:
            if system != "linux":
                with zipfile.ZipFile(file) as zipped:
                    download.write_program(zipped.open(f"{stem}/etcd"), folder / "etcd")
            elif not copy_out(file, f"{stem}/etcd", folder / "etcd"):
                raise ValueError(f"{archive} holds no etcd")
