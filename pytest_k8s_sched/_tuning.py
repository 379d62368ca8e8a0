"""Feature gates, flags and ties for the control plane, as users write them."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from ._errors import InputError
from ._objects import suggestion

COMPONENTS = ("kube-apiserver", "kube-scheduler", "kube-controller-manager")
# How the components listen, find each other and let clients in.
_OURS = """
    bind-address secure-port anonymous-auth token-auth-file etcd-servers tls-cert-file
    tls-private-key-file kubeconfig master
"""
_INSTEAD = {"feature-gates": "--sched-feature-gates", "config": "--sched-scheduler-config"}

Gates = tuple[tuple[str, bool], ...]
# How the scheduler's ties fall: replicas together, replicas apart, or by the draws of a seed.
Ties = Literal["worst", "best"] | int


class Flag(NamedTuple):
    """One command-line flag of a control-plane component."""

    component: str
    name: str
    value: str


def gates(given: str | Mapping[str, object]) -> Gates:
    if isinstance(given, str):
        pairs = (part.partition("=") for part in given.split(",") if part.strip())
        states = {"true": True, "false": False}
        given = {n.strip(): states.get(value.strip().lower(), value) for n, _, value in pairs}
    for name, state in given.items():
        if not re.fullmatch(r"[A-Za-z0-9]+", name) or not isinstance(state, bool):
            raise InputError(
                f"a feature gate is set like PodLevelResources=true or =false, not {name}={state!r}"
            )
    return tuple(sorted((name, state is True) for name, state in given.items()))


def gates_text(chosen: Gates) -> str:
    return ",".join(f"{name}={str(state).lower()}" for name, state in chosen)


def ties(given: object) -> Ties:
    if given == "worst":
        return "worst"
    if not re.fullmatch(r"[0-9]{1,18}", str(given)):
        raise InputError(
            f'ties takes "worst" or a seed, which is a number from 0 up, not {given!r}'
        )
    return int(str(given))


def _flag(text: str) -> Flag:
    if not (match := re.fullmatch(r"(?:kube-)?([\w-]+):(?:--)?(\w[\w.-]*)=(.*)", text.strip())):
        raise InputError(
            f"--sched-flag takes COMPONENT:NAME=VALUE, such as scheduler:v=4, not {text!r}"
        )
    flag = Flag(f"kube-{match[1]}", match[2].replace("_", "-"), match[3])
    if flag.component not in COMPONENTS:
        hint = suggestion(flag.component, COMPONENTS)
        raise InputError(f"--sched-flag: {match[1]!r} is none of {', '.join(COMPONENTS)}{hint}")
    if flag.name in _INSTEAD:
        raise InputError(f"--sched-flag cannot set {flag.name}: use {_INSTEAD[flag.name]}")
    if flag.name in _OURS.split():
        raise InputError(
            f"--sched-flag cannot set {flag.name}, which keeps the cluster private and in our reach"
        )
    return flag


def flags(given: str | Iterable[str]) -> tuple[Flag, ...]:
    """Of two for the same component and name, the last counts."""
    parsed = map(_flag, [given] if isinstance(given, str) else given)
    return tuple(sorted({flag[:2]: flag for flag in parsed}.values()))


def flags_for(component: str, chosen: Iterable[Flag]) -> dict[str, str]:
    return {flag.name: flag.value for flag in chosen if flag.component == component}
