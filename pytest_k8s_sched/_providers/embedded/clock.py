"""The embedded cluster's simulated clock."""

import threading
import time
from dataclasses import dataclass, field


@dataclass
class Clock:
    """Counts the seconds that were skipped. Real time does not move it."""

    now: float = 0.0
    steps: int = 0  # how many of its moves are complete
    aged: int = 0  # by how many seconds the stored creation times are older than they really are
    # Pods are Ready at once, and no wait moves the clock. That is so on a twin.
    instant: bool = False
    # Set during a twin's trial, where pods do take the time of their probes, and at least this.
    start_seconds: int | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)  # held by whoever moves it


class Stopwatch:
    """Measures a wait of the kubelet's.

    It takes the longer of the skipped and the real time, and not their sum. So a slow machine does
    not change what a test sees after `advance`, and a client that only sleeps is served too.
    On a twin, real time does not count.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.start, self.real_start = clock.now, time.monotonic()

    def has_reached(self, seconds: float) -> bool:
        """Whether that much time has passed."""
        skipped = self._clock.now >= self.start + seconds
        return skipped or (
            not self._clock.instant and time.monotonic() >= self.real_start + seconds
        )
