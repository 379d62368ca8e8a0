"""The k8s-sched command. Each module has a docstring, `configure` and `run`."""

import argparse
import gc
import os
import signal
import sys
import traceback
from importlib.metadata import version

from .._errors import InputError, SchedError, WaitTimeout
from .._objects import printable
from .._providers.process import interrupt_on_sigterm
from . import check, clean, down, headroom, install, size, snapshot, suite, up


def parser() -> argparse.ArgumentParser:
    """The parser of all commands."""
    text = "Try manifests against the real Kubernetes scheduler, and run clusters for tests."
    top = argparse.ArgumentParser("k8s-sched", description=text)
    top.add_argument("--version", action="version", version=version("pytest-k8s-sched"))
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("suite", help=suite.__doc__)
    for module in (check, headroom, size, snapshot, up, down, install, clean):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return top


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["suite"]:  # every further argument is pytest's, --help too
        return suite.run(arguments[1:])
    options = parser().parse_args(arguments)
    interrupt_on_sigterm()
    gc.set_threshold(50_000)  # the watches make millions of dicts, and no cycles
    if sys.stdout is None:  # it was closed, and print() would drop a result in silence
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    try:
        code = int(options.run(options))
        sys.stdout.flush()
        return code
    except (SchedError, WaitTimeout) as error:
        print(printable(f"k8s-sched: {error}"), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        return _system_failure(error)
    except Exception:  # Python would exit with 1, which means findings
        traceback.print_exc()
        return 3


def _system_failure(error: OSError) -> int:
    """Report an error of the machine's, such as a full disk, and return the exit code."""
    try:
        sys.stdout.flush()
    except OSError:  # Python would try once more as it exits, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):  # the reader has had enough, as `head` does
        return 128 + signal.SIGPIPE
    where = error.filename or "standard output or a temporary file"
    print(printable(f"k8s-sched: cannot use {where}: {error.strerror or error}"), file=sys.stderr)
    return 3
