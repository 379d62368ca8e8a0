"""Where the GPU driver's manifest comes from."""

import os
import time
from pathlib import Path

import urllib3

VARIABLE = "NVIDIA_DRIVER_INSTALLER_DAEMONSET"
OWN = Path(__file__).with_name("gpu-driver.yaml")
MAX_BYTES = 1024**2


def manifest(folder, seconds=30):
    """Our own file, or the file or http(s) address in the variable, saved in `folder`."""
    source = os.environ.get(VARIABLE)
    if not source or "://" not in source:
        return Path(source or OWN)
    deadline, content = time.monotonic() + seconds, b""
    retries = urllib3.Retry(connect=0, read=0, other=0, redirect=5)
    try:
        with urllib3.request(
            "GET", source, timeout=seconds, retries=retries, preload_content=False
        ) as reply:
            if reply.status != 200:
                raise ValueError(f"the server answers {reply.status}")
            while chunk := reply.read1(65536):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise ValueError("it is larger than 1 MiB")
                if time.monotonic() > deadline:
                    raise ValueError(f"it timed out after {seconds} s")
    except (urllib3.exceptions.HTTPError, ValueError) as error:
        # The address may hold a credential, so only the host is named.
        cause = getattr(error, "reason", error)
        host = urllib3.util.parse_url(source).host
        raise ValueError(f"{VARIABLE}: cannot load the manifest from {host}: {cause}") from None
    file = folder / "gpu-driver.yaml"
    file.write_bytes(content)
    return file
