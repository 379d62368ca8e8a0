"""Run an embedded cluster in the foreground, until Ctrl-C."""

import argparse
import shlex
from contextlib import suppress
from pathlib import Path

from .._errors import InputError
from .._objects import TOKEN_PREFIX
from . import arguments, shared
from .files import replacing


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    text = "written once the cluster is ready, and removed at the end"
    parser.add_argument(
        "--kubeconfig", dest="file", type=shared.absolute, metavar="FILE", help=text
    )
    arguments.add_workers(parser, "the worker nodes")
    arguments.add_control_plane(parser)


def _check_target(file: Path) -> None:
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise InputError(f"--kubeconfig: {file} is not a file in an existing folder")
    # One that a killed `up` left may go. A real one must not.
    if file.exists() and (content := file.read_bytes()) and TOKEN_PREFIX.encode() not in content:
        raise InputError(f"--kubeconfig: {file} exists, and would be overwritten. Name a new file.")


def run(options: argparse.Namespace) -> int:
    """Serve until interrupted, and return the exit code."""
    from .._connect import connected

    size, file = shared.workers_of(options), options.file
    if file:
        _check_target(file)
    with suppress(KeyboardInterrupt), connected(shared.settings_of(options), size) as scope:
        scope.exits.close()  # nobody reads this history, so do not let it grow
        source = scope.kubeconfig()
        try:
            if file:
                with replacing(file, private=True) as out:  # whoever waits for it sees it whole
                    out.write(source.read_text())
            print(f"{scope.provider.label} is ready, with {size.count} workers.")
            print(f"export KUBECONFIG={shlex.quote(str(file or source))}", flush=True)
            scope.view.cache.serve()
        finally:
            if file:
                file.resolve().unlink(missing_ok=True)
    return 0
