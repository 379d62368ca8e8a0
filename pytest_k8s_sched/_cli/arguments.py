"""The arguments that several commands take, in the groups in which `--help` shows them."""

from argparse import SUPPRESS, ArgumentParser, _ActionsContainer
from pathlib import Path
from typing import Any

from .._settings import OPTIONS, flag


def add_settings(parser: _ActionsContainer, *names: str, text: str = "") -> None:
    """Add options of the plugin. Each also answers to its name in pytest."""
    for name in names:
        option = OPTIONS[name]
        form: Any = {"action": "store_true"} if option.kind is bool else {"metavar": option.metavar}
        if option.repeats:
            form["action"] = "append"
        form |= {"dest": name, "default": None}
        parser.add_argument(flag(name).replace("sched-", ""), help=text or option.help, **form)
        parser.add_argument(flag(name), help=SUPPRESS, **form)


def add_workers(parser: ArgumentParser, title: str) -> _ActionsContainer:
    """Add the number and size of the workers, in a group that is returned."""
    group = parser.add_argument_group(title)
    add = group.add_argument
    add("--nodes", "--workers", dest="workers", type=int, metavar="N", help="how many (default: 3)")
    add("--cpu", help="the CPU of each (default: 8)")
    add("--memory", help="the memory of each (default: 32Gi)")
    return group


def add_control_plane(parser: ArgumentParser, *more: str) -> None:
    """Add the options of the embedded control plane."""
    names = ("version", "scheduler_config", "scheduler_bin", "feature_gates", "flag", "bin_dir")
    add_settings(parser.add_argument_group("the control plane"), *names, *more)


def add_input(parser: ArgumentParser) -> None:
    """Add the arguments that say what to load, and on which nodes."""
    parser.usage = "%(prog)s [OPTION...] FILE..."
    add = parser.add_argument_group("the input").add_argument
    text = "a manifest, snapshot, kustomization, chart or folder, or - for standard input"
    add("files", nargs="+", metavar="FILE", help=text)
    text = "values for the Helm charts in the input; can be repeated"
    add("--values", action="append", type=Path, metavar="FILE", help=text)
    text = "the namespace of objects that name none (default: default)"
    add("--namespace", "-n", default="default", metavar="NAME", help=text)
    text = "run each autoscaled workload at its fewest or its most replicas (default: min)"
    add("--hpa", choices=("min", "max"), default="min", help=text)
    workers = add_workers(parser, "the worker nodes, if the input has none")
    workers.add_argument("--zones", metavar="N|A,B", help="their zones (default: 3)")


def add_trials(parser: ArgumentParser) -> _ActionsContainer:
    """Add the flags that choose trials, in a group that is returned."""
    group = parser.add_argument_group("trials, each of which starts from the same placement")
    add = group.add_argument
    add("--drain-nodes", action="store_true", help="drain each node in turn")
    add("--lose-zones", action="store_true", help="lose each zone in turn")
    text = "lose all nodes with these labels at once; can be repeated"
    add("--lose", action="append", metavar="SELECTOR", help=text)
    add("--restart", action="store_true", help="make a rolling restart of every workload")
    add("--upgrade", action="store_true", help="drain and replace every node, one after the other")
    text = "the new nodes that an upgrade adds to a pool ahead of its drains (default: 0)"
    add("--surge", type=int, metavar="N", help=text)
    text = "first run the real descheduler with this policy, until it evicts nothing"
    add("--policy", type=Path, metavar="FILE", help=text)
    add_settings(group, "descheduler", "descheduler_image", "descheduler_version")
    return group


def add_result(parser: ArgumentParser, *, strict: bool) -> _ActionsContainer:
    """Add the flags that shape the result, in a group that is returned."""
    group = parser.add_argument_group("the result")
    if strict:
        text = "also fail on warnings, and on pods that were not checked"
        group.add_argument("--strict", action="store_true", help=text)
    group.add_argument("--json", action="store_true", help="print the result as JSON")
    return group
