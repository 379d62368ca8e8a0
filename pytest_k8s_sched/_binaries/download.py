"""Downloads over HTTP, through the environment's proxies."""

import hashlib
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from requests import Response

_MAX_BYTES = 1024**3
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def architecture() -> str:
    """This machine's processor, as Go names it."""
    return _ARCHITECTURES.get(platform.machine(), platform.machine())


def shown(text: str) -> str:
    """The text without the logins that the URLs in it may hold."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


@contextmanager
def get(url: str, **options: Any) -> Iterator["Response"]:
    """A streamed response. Whatever keeps it from arriving whole is a ValueError that says so."""
    import requests  # slow to import, and `shown` is used without it

    try:
        with requests.get(url, stream=True, timeout=(5, 60), **options) as response:
            yield response
    except requests.RequestException as error:
        causes = {
            requests.exceptions.ProxyError: "cannot be reached through the proxy",
            requests.exceptions.SSLError: "has a certificate that REQUESTS_CA_BUNDLE does not trust",
            requests.ConnectionError: "cannot be reached",
            requests.Timeout: "does not answer",
            ValueError: "is not a usable URL",
            requests.RequestException: "broke off",
        }
        cause = next(text for kind, text in causes.items() if isinstance(error, kind))
        raise ValueError(f"{shown(url)} {cause}") from None


def save(response: "Response", target: IO[bytes]) -> str:
    """Write the body to `target`, rewind that, and return the body's SHA-256."""
    if response.status_code != 200:
        raise ValueError(
            f"the server answers {response.status_code} for {shown(response.url).partition('?')[0]}"
        )
    digest = hashlib.sha256()
    for chunk in response.iter_content(1 << 20):
        digest.update(chunk)
        target.write(chunk)
        if target.tell() > _MAX_BYTES:
            raise ValueError("the download is larger than 1 GiB")
    target.seek(0)
    return digest.hexdigest()


def write_program(source: IO[bytes], target: Path) -> None:
    """Copy a stream to an executable file."""
    with source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    target.chmod(0o755)
