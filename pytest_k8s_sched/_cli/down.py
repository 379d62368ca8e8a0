"""Stop your warm control planes."""

import argparse
import fcntl
import os
import signal
from contextlib import suppress

from .._objects import plural


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.epilog = "One that a run is using is stopped too."


def run(options: argparse.Namespace) -> int:
    """Stop each keeper and wait for its end, and return the exit code."""
    from .._providers.embedded.warm import home

    stopped = 0
    for file in home().glob("*.pid"):
        with suppress(FileNotFoundError, ProcessLookupError), file.open() as record:
            try:
                fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)  # its keeper was killed
            except BlockingIOError:
                os.kill(int(record.read()), signal.SIGTERM)
                fcntl.flock(record, fcntl.LOCK_SH)  # held until the keeper has ended
                stopped += 1
    print(f"Stopped {plural(stopped, 'warm control plane')}.")
    return 0
