"""The k8s-sched command. Each module has a docstring, `configure` and `run`."""

import argparse
import gc
import sys
from importlib.metadata import version

from .._errors import InputError, SchedError, WaitTimeout
from .._objects import printable
from .._providers.process import interrupt_on_sigterm
from . import check, clean, down, headroom, install, size, snapshot, suite, up


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["suite"]:  # every further argument is pytest's, --help too
        return suite.run(arguments[1:])
    parser = argparse.ArgumentParser("k8s-sched", description="Test Kubernetes scheduling.")
    parser.add_argument("--version", action="version", version=version("pytest-k8s-sched"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("suite", help=suite.__doc__)
    for module in (check, headroom, size, snapshot, up, down, install, clean):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    interrupt_on_sigterm()
    gc.set_threshold(50_000)  # the watches make millions of dicts, and no cycles
    try:
        return int(options.run(options))
    except (SchedError, WaitTimeout) as error:
        print(printable(f"k8s-sched: {error}"), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        return 130
