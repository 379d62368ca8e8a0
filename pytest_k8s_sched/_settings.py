"""What the user chose, whether through pytest's options or on our own command line."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

DEFAULT_VERSION = "1.34.3"


@dataclass(frozen=True)
class Settings:
    cluster: str = "embedded"
    version: str = DEFAULT_VERSION
    bin_dir: Path | None = None
    kubeconfig: Path | None = None
    context: str | None = None
    disposable: bool = False
    kind_name: str | None = None
    image: str = "registry.k8s.io/pause:3.10"
    probe_image: str = "docker.io/library/busybox:1.37"
    scheduler_config: Path | None = None
    scheduler_bin: Path | None = None
    descheduler: Path | None = None
    descheduler_image: str = "registry.k8s.io/descheduler/descheduler:v0.34.0"
    require_descheduler: bool = False
    timeout: float | None = None
    keep: bool = False
    repeat: int = 1
    report: Path | None = None
    # Inside this context, stderr reaches the user even while pytest captures it.
    terminal: Callable[[], AbstractContextManager[object]] = nullcontext

    def say(self, message: str) -> None:
        with self.terminal():
            print(f"k8s-sched: {message}", file=sys.stderr, flush=True)
