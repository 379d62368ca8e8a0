"""Find how many more replicas of a workload fit, without preempting any pod."""

import argparse

from . import arguments


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.epilog = (
        "Exit code: 0 an answer, also if it is none, 2 bad input, 3 it could not be run."
    )
    text = "the workload to scale up, such as web, shop/web or shop/deployment/web"
    parser.add_argument("--workload", required=True, metavar="NAME", help=text)
    arguments.add_input(parser)
    arguments.add_result(parser, strict=False)
    arguments.add_control_plane(parser, "timeout", "warm")
    parser.usage = "%(prog)s --workload NAME [OPTION...] FILE..."


def run(options: argparse.Namespace) -> int:
    """Print the answer, and return the exit code."""
    from .._rehearse.capacity.headroom import find_workload, headroom
    from .._rehearse.output.answers import headroom_json, headroom_lines
    from .rehearsing import Invocation

    given = Invocation(options)
    workload = find_workload(given.inventory, options.workload)
    with given.rehearsal() as rehearsal:
        result = headroom(rehearsal, given.inventory, given.plan, workload)
    given.show(headroom_json(result), headroom_lines(result))
    return 0
