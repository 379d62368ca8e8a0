"""Find the fewest nodes, or the lowest max, with which a pool has no finding in the trials."""

import argparse

from . import arguments


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.epilog = (
        "Exit code: 0 an answer, 1 no size would do, 2 bad input, 3 it could not be run."
    )
    text = "a Pool document, a NodePool, or a pool of real nodes"
    parser.add_argument("--pool", required=True, metavar="NAME", help=text)
    arguments.add_input(parser)
    arguments.add_trials(parser)
    arguments.add_result(parser, strict=True)
    arguments.add_control_plane(parser, "timeout", "warm")
    parser.usage = "%(prog)s --pool NAME [OPTION...] FILE..."


def run(options: argparse.Namespace) -> int:
    """Print the answer, and return the exit code."""
    from .._rehearse.capacity.resizing import Resizer
    from .._rehearse.capacity.size import size
    from .._rehearse.output.answers import size_json, size_lines
    from .rehearsing import Invocation

    given = Invocation(options)
    resizer = Resizer(given.documents, given.describe, options.pool)
    with given.rehearsal() as rehearsal:
        result = size(rehearsal, resizer, given.plan, strict=options.strict)
    given.show(size_json(result), size_lines(result))
    return int(result.count is None)
