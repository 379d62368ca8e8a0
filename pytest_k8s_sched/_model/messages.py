"""The texts of Kubernetes' own messages. No other module knows how they are worded.

The patterns cover the scheduler and the API server from 1.21 to 1.37.
"""

import re
from collections.abc import Sequence
from enum import Enum

from .._objects import Obj, condition
from .feasibility import CORDON, mismatch, taints_of, untolerated_taints
from .labels import is_control_plane

# The scheduler


class Reason(Enum):
    """A reason of the scheduler's that our filters model. Any other can only be quoted."""

    RESOURCES = r"Insufficient \S+|Too many pods"
    PORTS = r"didn't have free ports for the requested pod ports"
    CORDON = r"were unschedulable"
    TAINT = r"had (untolerated )?taint.*"
    NODE_AFFINITY = r"didn't match (Pod's node affinity(/selector)?|node selector)"
    NOT_NAMED = (  # the pod or its volume names some nodes, and no other was looked at
        r"didn't satisfy plugin\(s\) \[(NodeAffinity ?|VolumeBinding ?)+\]"
        r"|node is filtered out by the prefilter result|pod affinity terms conflict"
    )
    SPREAD = r"didn't match pod topology spread constraints( \(missing required label\))?"
    POD_AFFINITY = r"didn't match pod affinity rules"
    ANTI_AFFINITY = r"didn't (match pod|satisfy existing pods) (affinity/)?anti-affinity( rules)?"
    UNBOUND_CLAIM = (
        r'pod has unbound immediate PersistentVolumeClaims|persistentvolumeclaim "\S+" not found'
    )
    VOLUME = (
        r"didn't find available persistent volumes to bind|had no available volume zone"
        r"|had volume node affinity conflict|didn't match PersistentVolume's node affinity"
        r'|persistentvolumeclaim "\S+" (is being deleted|bound to non-existent .*)'
        r"|.* PersistentVolumeClaim with .*ReadWriteOncePod access mode.*"
    )
    VOLUME_LIMIT = r"exceed max volume count"
    NO_DEVICES = r"cannot allocate all claims"
    DEVICE_CLAIM = (
        r"resourceclaim not available on the node|request \S+ device class \S+ does not exist"
        r'|could not find ResourceClaim "\S+"|resourceclaim\S* "\S+" not found'
        r'|pod "\S+": ResourceClaim not created yet'
    )
    NO_NODES = r"no nodes available to schedule pods"


_HEAD = re.compile(r"0/(\d+) nodes are available:? ?")
_COUNTED = re.compile(r"(\d+) node\(s\) (?:[^,.{]|\{[^}]*\})*")
SCORE_LINE = re.compile(  # of its log
    r'"(?:Plugin scored node|Calculated node\'s final score) for pod".*? pod="(?P<pod>[^"]+)"'
    r'(?: plugin="(?P<plugin>[^"]+)")? node="(?P<node>[^"]+)" score=(?P<score>-?\d+)'
)
EXTENDER_FAILED = re.compile(  # of its log too, with the error and the extender's address
    rb"""Failed to run extender's priority function.*? error="(.*?)"(?: pod=.*)? extender="(.*?)\""""
)


def scheduler_message(pod: Obj) -> str | None:
    """Why the scheduler leaves the pod without a node, once it has said: "REASON: MESSAGE"."""
    scheduled, spec = condition(pod, "PodScheduled"), pod["spec"]
    if spec.get("nodeName") or scheduled.get("reason") not in ("Unschedulable", "SchedulingGated"):
        return None
    if scheduled["reason"] == "SchedulingGated" and not spec.get("schedulingGates"):
        return None  # it stays on the pod until the scheduler's first try
    return f"{scheduled['reason']}: {scheduled.get('message', '')}"


def is_unschedulable(message: str | None) -> bool:
    """Whether the scheduler has tried the pod and found no node, as opposed to holding it back."""
    return (message or "").startswith("Unschedulable")


def is_gated(message: str) -> bool:
    """Whether scheduling gates keep the scheduler from trying the pod."""
    return message.startswith("SchedulingGated")


def preemptor_uid(note: str) -> str:
    """The UID in the text of a Preempted Event, or nothing if a pod group was the preemptor."""
    found = re.match(r"Preempted by pod (\S+) on node", note)
    return found[1] if found else ""


def is_provisional(message: str) -> bool:
    """Whether the scheduler says that it waits for something, such as a controller's next step."""
    return "waiting for" in message


def is_about_volumes(message: str) -> bool:
    """Whether it mentions volumes at all, for a reason that we model or for another."""
    return "volume" in message.lower()


def brief(message: str) -> str:
    """A scheduler message without its remarks on preemption and device claims."""
    for remark in (" no new claims to deallocate", " still not schedulable", " preemption: "):
        message = message.partition(remark)[0]
    # Some versions add a plugin's own "not found" to a refusal that came before its turn.
    return message.removeprefix("Unschedulable: ").replace(". not found", ".")


def _parts(message: str) -> list[tuple[int, str, Reason | None]]:
    """The number of nodes, the words and their meaning, for each reason that the message gives."""
    body = re.split(r"\.+(?: |$)", _HEAD.sub("", brief(message), count=1))[0]
    found = []
    for words in filter(None, re.split(r", (?=\d+ )", body)):
        count, text = re.findall(r"(?s)^(?:(\d+) )?(?:node\(s\) )?(.*)", words)[0]
        reason = next((each for each in Reason if re.fullmatch(each.value, text)), None)
        found.append((int(count or 0), words, reason))
    return found


def mentions(message: str | None, *reasons: Reason) -> bool:
    """Whether a scheduler message gives any of these reasons."""
    return any(reason in reasons for _, _, reason in _parts(message or ""))


def nodes_rejected(message: str, reason: Reason) -> int:
    """How many nodes a scheduler message turns down for that reason."""
    return sum(count for count, _, given in _parts(message) if given is reason)


def insufficient(message: str) -> list[str]:
    """The resources of which a scheduler message says that some node has too little."""
    lacking = (words for _, words, reason in _parts(message) if reason is Reason.RESOURCES)
    return [words.rpartition(" ")[2] for words in lacking]


def nodes_tried(message: str) -> int | None:
    """How many nodes the scheduler knew, if its message says."""
    return int(found[1]) if (found := _HEAD.search(message)) else None


def unexplained(message: str) -> list[str]:
    """The parts of a scheduler message that are no `Reason`, in its own words."""
    return [words for _, words, reason in _parts(message) if not reason]


def _first_filters(node: Obj, pod: Obj) -> str | None:
    """A part of what the scheduler's first filters say of the node."""
    if taint := next(untolerated_taints(node, pod), None):
        return "were unschedulable" if taint is CORDON else "taint"
    return "node affinity/selector" if mismatch(node, pod) else None


def about_workers(message: str, pod: Obj, nodes: Sequence[Obj]) -> str:
    """Without the reasons that only control-plane nodes gave, unless the pod is meant for those."""
    closed = [node for node in nodes if is_control_plane(node) and taints_of(node)]
    wanted = [node for node in nodes if not mismatch(node, pod)]
    if mentions(message, Reason.NOT_NAMED) or (wanted and all(node in closed for node in wanted)):
        return message
    complaints = [(_first_filters(node, pod), node) for node in closed]

    def kept(part: re.Match[str]) -> str:
        named = re.search(r"\{([^:}]*)", part[0])  # older schedulers count each taint apart
        theirs = sum(
            bool(words and words in part[0])
            and (not named or named[1] in (taint["key"] for taint in taints_of(node)))
            for words, node in complaints
        )
        return part[0] if int(part[1]) > theirs else ""

    head, filters, rest = message.partition(brief(message) or message)
    return head + re.sub(r"(?<=: ), |, (?=[,.])", "", _COUNTED.sub(kept, filters)) + rest


# The kubelet

REJECTED = "Pod was rejected: "
NO_SANDBOX = "FailedCreatePodSandBox"
RUNS_AS_ROOT = "breaks non-root policy"

# The API server

QUOTA_EXCEEDED = re.compile(
    r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: ([^\s;]+)"
)
QUOTA_UNCOUNTED = "status unknown for quota"
QUOTA_UNSPECIFIED = re.compile(r"failed quota: (\S+): must specify (.+)")
OUT_OF_RANGE = re.compile(
    r"(maximum|minimum) (\S+) usage per (\w+) is (\S+), but (\w+) is ([\w.]+)"
)
RANGE_UNSPECIFIED = re.compile(
    r"(maximum|minimum) (\S+) usage per (\w+) is (\S+)\.\s+No (\w+) is specified"
)
RATIO_EXCEEDED = re.compile(r"(\S+) max limit to request ratio per \w+ is (\S+),")
REQUEST_ABOVE_LIMIT = re.compile(
    r'spec\.(\w+)\[(\d+)\]\.resources\.requests: Invalid value: "(\S+)": .*? to (\S+) limit'
)
POD_SECURITY = re.compile(r'violates PodSecurity "(\w+):\S+": (.+)')
NO_PRIORITY_CLASS = re.compile(r"no PriorityClass with name (\S+) was found")
NO_RUNTIME_CLASS = re.compile(r'RuntimeClass "(\S+)" not found')
NO_SERVICE_ACCOUNT = re.compile(r'serviceaccount "(\S+)" not found')
BAD_QUANTITY = "quantities must match the regular expression"
DENIED = re.compile(
    r"""(ValidatingAdmissionPolicy '\S+' with binding '\S+'|admission webhook "\S+")"""
    r" denied (?:the )?request: (.+)"
)
POD_FORBIDDEN = re.compile(r'^pods "[^"]*" is forbidden: ')
MAY_NOT_CREATE = "cannot create resource"  # by RBAC


def is_quota_refusal(message: str) -> bool:
    """Whether a ResourceQuota is why the API server refuses."""
    return any(each.search(message) for each in (QUOTA_EXCEEDED, QUOTA_UNSPECIFIED))


def denied_by_policy(message: str) -> bool:
    """Whether an admission policy has refused the request. By default, that looks like invalid input."""
    return bool(re.search(r"[pP]olicy '[^']*'( with binding '[^']*')? denied request", message))


def unknown_fields(message: str) -> list[str]:
    """The fields that strict validation, or server-side apply, does not know."""
    found = re.findall(r'unknown field "([^"]*)"|(\S+): field not declared', message)
    return sorted({"".join(groups).lstrip(".") for groups in found})


def limit_range_set(note: str, resource: str, container: str) -> bool:
    """Whether the LimitRanger's annotation on a pod says that it set that request."""
    resource, container = re.escape(resource), re.escape(container)
    return bool(re.search(rf"\b{resource}\b[^;]* request for [a-z ]+ {container}(;|$)", note))
