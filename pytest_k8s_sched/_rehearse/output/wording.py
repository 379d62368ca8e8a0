"""The words for each problem, step and note. Every format takes them from here."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ..._explain.words import portion
from ..._model.controllers import SCALABLE
from ..._model.labels import MIN_AVAILABLE, selector_text
from ..._model.pods import describe, node_of, rejection_of, start_failure_of, volume_wait_of
from ..._model.podspec import constraints_of
from ..._model.scale_down import DO_NOT_DISRUPT, SAFE_TO_EVICT
from ..._model.spread import is_hard
from ..._objects import plural, some
from ..._providers.embedded.pools import MAX_NODES
from .. import problems as p

if TYPE_CHECKING:
    from ..findings import Cure, Finding, Novelty, Step

STEPS = {
    "placement": "placement",
    "policy": "the policy",
    "zone": "losing zone {}",
    "drain": "draining {}",
    "lose": "losing the nodes with {}",
    "remove": "removing {}",
    "scale-down": "a scale-down",
    "upgrade": "replacing {}",
    "restart": "a rolling restart",
}
EVERY_NODE = "every node"
_KINDS_OF_TRIAL = {
    "zone": "a lost zone",
    "drain": "a drain",
    "lose": "a loss of nodes",
    "remove": "a removal of nodes",
    "upgrade": "an upgrade",
    "restart": "a restart",
}

# Notes
AUTOSCALING = (
    "no pool of the input can grow. If the cluster has a node autoscaler, give each Pool its max, "
    "or add Karpenter's NodePools"
)
SILENT_ZONE = (
    "a lost zone means nodes that go silent, and that nobody deletes. The node controller taints "
    "one every 10 s, and each pod is evicted as late as if its node were the last"
)
NODES_GONE = (
    "nodes that --lose takes are gone at once, without a drain, and their Nodes are deleted"
)
ALL_POOLS_SHRINK = (
    "no pool of the input has a min or max, so --scale-down lets each shrink to one node"
)
NO_SURGE = "the upgrade drains each node before its successor exists. --surge 1 adds that first"
SEARCH_TIMED_OUT = "the search for cures ran out of time (see --cure-time and --timeout)"

# What was not checked
TIMED_OUT = "what did not come to rest in time (see --timeout)"
NO_SCORES = "the scores of scheduler extenders that gave an error"
KARPENTER_SCALE_DOWN = "which nodes Karpenter would give back, in the NodePools"
NO_ZONE = "the loss of nodes that have no zone"
NOT_UPGRADED = "the upgrade of control-plane nodes and of unready ones"
NOT_RESTARTED = "a restart of workloads that are paused, or updated OnDelete"

# The problems whose statement needs only their fields. A list is shown by its first few items.
_STATEMENTS: dict[type[p.Problem], str] = {
    p.NoNode: "runs on no node",
    p.PodLost: "has no controller to replace it",
    p.JobFailed: "fails for good",
    p.RestartTakesAll: "has no Ready pod, because its update strategy takes all at once",
    p.Returns: "comes back to the drained node, by its nodeName",
    p.ToleratesCordon: "tolerates a cordon, so a pod that a drain evicts may come back to its node",
    p.OtherPlatform: "has no selector for {key}, so it may land on a node with {others}",
    p.VolumeMayStay: "its new pod may get another node, and wait there for ever for its PVC {claim}",
    p.DaemonKeptOff: "has no pod on {nodes}",
    p.PolicyLoop: "the policy loops: after {passes} passes it still evicts {workloads}",
    p.DoubtfulThreshold: "{remark}",
    p.NodeNameSkipsBinding: "never gets a volume for the PVC {claim}: its StorageClass "
    "{storage_class} is WaitForFirstConsumer, and nodeName bypasses the scheduler, which it waits for",
    p.ObjectRefused: "is refused",
    p.Invalid: "invalid: {message}",
    p.GatesLifted: "was tried as if its scheduling gates were lifted: {gates}",
    p.PdbMatchesNothing: "covers no pod of the input ({selector})",
    p.VersionMismatch: "the snapshot is of Kubernetes 1.{snapshot} and was rehearsed on {twin}, whose "
    "scheduler may place pods differently. Use --version 1.{snapshot}, or its programs in --bin-dir",
    p.Duplicate: "is given twice, and replaces the one at {origin}",
    p.NothingToTry: "the input holds no workload that can be tried",
}
_STRANDED = {
    "no node is Ready": "never evicted, because no node is left Ready",
    "they tolerate it": "on a silent node, which its tolerations or its nodeName keep it on",
    "they stay Terminating": "left Terminating. A StatefulSet replaces a pod only once its Node is "
    "deleted or tainted node.kubernetes.io/out-of-service",
}
HOLDS = {
    "do-not-disrupt": f"the annotation {DO_NOT_DISRUPT}",
    "safe-to-evict": f'the annotation {SAFE_TO_EVICT}: "false"',
    "local storage": "its local storage (an emptyDir or a hostPath)",
    "no controller": "having no controller of a kind that the autoscaler knows",
    "PDB": "a PodDisruptionBudget that allows no disruption",
    "kube-system": "running in kube-system without a PodDisruptionBudget",
}
_EXCUSES = {
    "within its PDB": "stays within its PodDisruptionBudget, with {}",
    "waits for its place": "keeps most of its pods, with {}",
    "gives way": "has a negative priority, and gives way with {}",
    "has an operator": "{}. Its owner does not run here, and may see to that",
    "accepted": "{}",
}
_NO_EFFECT = {
    "it is empty": "{} holds no objects",
    "the input has Nodes": "{} had no effect, because the input has Nodes",
    "nothing is autoscaled": "{} had no effect, because no workload in the input has an autoscaler",
}


def ran_once(workloads: Iterable[str]) -> str:
    """The note on hooks and CronJobs."""
    return f"tried one run of each of these, which then ended: {some(dict.fromkeys(workloads))}"


def pool_size(field: str, count: int) -> str:
    """A size that `size` tries: a number of nodes, or the value of a growing pool's limit."""
    if field == "count":
        return plural(count, "node")
    return "no limit" if count >= MAX_NODES else f"{field}: {count}"


def placed_anew(nodes: Iterable[str]) -> str:
    """The note on the real nodes that `size` does without."""
    return (
        "the pods of the nodes left out were placed anew. To drain those nodes within "
        f"PodDisruptionBudgets, run check with --remove-nodes {','.join(nodes)}"
    )


def after(step: "Step", sentence: str) -> str:
    """A sentence that holds after that step."""
    return f"After {step.name}: {sentence}"


def during(step: "Step") -> str:
    """Any trial of that step's kind, such as "a drain"."""
    return _KINDS_OF_TRIAL.get(step.kind, step.name)


def duration(seconds: int) -> str:
    """Such as "45 s" or "about 6 minutes"."""
    return f"{seconds} s" if seconds < 120 else f"about {round(seconds / 60)} minutes"


def fact(warning: "Finding") -> tuple[str, str] | None:
    """What a warning says whatever its numbers are, of one workload and of several.

    `{}` stands for the trials. Other warnings are alike only if their sentences are equal.
    """
    if isinstance(warning.problem, p.OnlyReplicaAway):
        return (
            "has one replica, so it is away during {}",
            "have one replica, so each is away during {}",
        )
    if warning.excuse == "within its PDB":
        return (
            "lacks pods during {}, but stays within its PodDisruptionBudget",
            "lack pods during {}, but stay within their PodDisruptionBudgets",
        )
    if warning.excuse == "waits for its place":
        rest = "while the others wait for their own node, volume or domain"
        return (
            f"keeps most of its pods during {{}}, {rest}",
            f"keep most of their pods during {{}}, {rest}",
        )
    if isinstance(warning.problem, p.TooFewReady) and not warning.excuse:
        return (
            "has fewer than half of its pods Ready during {}",
            "have fewer than half of their pods Ready during {}",
        )
    return None


def figure(warning: "Finding") -> str:
    """What follows a workload's name in the list of a fact."""
    problem = warning.problem
    if isinstance(problem, p.Shortage | p.TooFewReady) and problem.ready is not None:
        return f" ({problem.ready} of {problem.wanted} Ready)"
    return ""


def _shortage(problem: p.Shortage) -> str:
    count = f"{problem.pods} of {plural(problem.wanted, 'pod')}"
    rest = f" ({problem.uncreated} not yet created)" if problem.uncreated else ""
    match problem:
        case p.Unschedulable():
            return f"{count} Pending{rest}"
        case p.PodsRefused():
            return f"cannot create {count}"
        case p.Rejected(pod):
            return f"{count} rejected by the kubelet of {node_of(pod)}"
        case p.CannotStart(pod, node_exists=False):
            return f"{count} cannot start{rest}: there is no node {node_of(pod)}"
        case p.CannotStart(pod):
            why = start_failure_of(pod) or volume_wait_of(pod) or describe(pod)
            return f"{count} cannot start{rest}: {why}"
        case p.Stranded(because):
            return f"{count} {_STRANDED[because]}"
        case p.ControllerStuck(shortfall, held):
            return f"{shortfall}, with {some(held)} stuck Terminating" if held else shortfall
    raise NotImplementedError(problem)


def _spread(problem: p.SpreadProblem) -> str:
    rule = constraints_of(problem.pod)[problem.index]
    key, selector = rule["topologyKey"], selector_text(rule.get("labelSelector"))
    if isinstance(problem, p.Skew):
        return (
            f"is spread {problem.spread} over {key}: skew {problem.spread.skew}, and its "
            f"{'hard' if is_hard(rule) else 'soft'} constraint allows {rule['maxSkew']}"
        )
    if isinstance(problem, p.IdleSelector):
        return f"the labelSelector ({selector}) of its spread constraint on {key} matches nothing"
    return f"no node has the label {key}, over which it spreads"


def _preempted(problem: p.Preempted) -> str:
    where = some(sorted({node_of(pod) or "" for pod in problem.victims}))
    if problem.replacement == "has no controller":
        return f"is preempted on {where}, and has no controller to replace it"
    text = f"has {plural(problem.pods, 'pod')} preempted on {where}"
    if problem.pdbs:
        text += f", against PodDisruptionBudget {some(problem.pdbs)}"
    return text if problem.replacement == "runs" else f"{text}, with no room for a replacement"


def _lasting(seconds: int | None) -> str:
    """Without probes, all that is known of a pod's start is that it takes a moment."""
    if seconds is None:
        return ""
    return f" for {duration(seconds)}" if seconds > 1 else " while new pods start"


def _too_few(problem: p.TooFewReady) -> str:
    count = f"{problem.ready} of {plural(problem.wanted, 'pod')} Ready{_lasting(problem.seconds)}"
    text = f"has only {count}" if problem.ready else f"has {count}"
    if problem.by == "place" and problem.pods == problem.wanted > 1:
        text = f"loses all its {problem.wanted} pods at once, and {text}"
    if problem.needed:
        who = f"PodDisruptionBudget {problem.pdb}" if problem.pdb else f"its {MIN_AVAILABLE}"
        needed = portion(problem.annotated or problem.needed, problem.wanted, up=True)
        return f"{text}, where {who} asks for {needed}"
    return text


def _missing(problem: p.Missing) -> str:
    what, name = problem.what, problem.name
    hint = f" (did you mean {problem.nearest!r}?)" if problem.nearest else ""
    if what == "Namespace":
        return f"goes into a namespace that the cluster lacks{hint}"
    if not name:
        return f"names no {what}, and the cluster has no default one"
    why = "the cluster does not have" if problem.certain else "is not in the input"
    if what == "scheduler":
        why = "has placed no pod of the cluster" if problem.certain else "does not run here"
    return f"{'scales' if what in SCALABLE else 'names'} the {what} {name}, which {why}{hint}"


def statement(problem: p.Problem) -> str:
    """What happens, with the workload as the subject of the sentence."""
    match problem:
        case p.Shortage():
            return _shortage(problem)
        case p.SpreadProblem():
            return _spread(problem)
        case p.Preempted():
            return _preempted(problem)
        case p.TooFewReady():
            return _too_few(problem)
        case p.Missing(others=others):
            return f"{_missing(problem)}. Likewise: {some(others)}" if others else _missing(problem)
        case p.EvictionRefused(pod, pdbs, overlap):
            who = some(f"poddisruptionbudget/{name}" for name in pdbs)
            text = f"blocks draining {node_of(pod)}: {who} will not let {plural(problem.pods, 'pod')} go"
            return f"{text}, because they overlap" if overlap else text
        case p.OnlyReplicaAway(seconds):
            return f"has one replica, which is away{_lasting(seconds)}"
        case p.KeepsNode(reason=reason):
            return f"would keep a node autoscaler from removing its node, by {HOLDS[reason]}"
        case p.AutoscalerLoop(removed, with_policy):
            who = "the policy's evictions" if with_policy else "their pods"
            return f"the autoscaler loops: it keeps removing nodes ({some(removed)}), and {who} bring new ones"
        case p.PolicyLoop(passes, workloads, removed=removed) if removed:
            return (
                f"the policy and the autoscaler work against each other: once that has removed "
                f"{some(removed)}, the policy still evicts {some(workloads)} after {passes} passes"
            )
        case p.AppliedLater(what, _, name, argo):
            by_argo = "Argo CD applies only after it, so a first sync"
            by_helm = "Helm creates only after this hook, so an installation"
            return f"needs the {what} {name}, which {by_argo if argo else by_helm} never ends"
        case p.UndercutsAutoscaler(replicas, least, autoscaler):
            minimum = f"the minimum of {least} in {autoscaler.partition('/')[2]}"
            return f"has replicas: {replicas}, so each apply takes it below {minimum}"
        case p.RepeatedKey(key):
            hint = " (is a --- missing?)" if key in ("kind", "metadata") else ""
            return f"the key {key!r} is given twice, and the last value counts{hint}"
        case p.UnknownFields(names, dropped):
            fate = "drops" if dropped else "would refuse"
            return f"has fields that this Kubernetes does not know, and {fate}: {some(names)}"
        case p.Paused(suspended):
            return f"is {'suspended' if suspended else 'paused'}, so its pod template was not tried"
        case p.WrongCount(stated, found):
            holds = f"the snapshot holds {plural(found, 'object')}"
            return f"{holds}, and its count says {stated}: it was edited or damaged"
        case p.NoEffect(arguments, because):
            return _NO_EFFECT[because].format(", ".join(arguments))
    lists = {name: some(v) for name, v in vars(problem).items() if isinstance(v, list | tuple)}
    return _STATEMENTS[type(problem)].format_map(vars(problem) | lists)


def quote(problem: p.Problem) -> str:
    """What the scheduler, the API server or a kubelet says to it, if anything."""
    if isinstance(problem, p.Rejected):
        return f"{problem.pod['status'].get('reason')}: {rejection_of(problem.pod)}"
    if isinstance(problem, p.Unschedulable | p.PodsRefused | p.ObjectRefused):
        return problem.message
    return ""


def sentence(finding: "Finding", *, quoting: bool) -> str:
    """What happens, with why that is only a warning, and with the component's words if `quoting`."""
    what, words = statement(finding.problem), quote(finding.problem)
    text = f"{what}: {words}" if quoting and words else what
    return _EXCUSES[finding.excuse].format(text.rstrip(".")) if finding.excuse else text


def message(finding: "Finding") -> str:
    """The whole finding in one line, without its workload and its trial."""
    text, stalls = sentence(finding, quoting=True), finding.problem.stalls_rollout
    return f"{text.rstrip('.')}. The rollout cannot finish." if stalls else text


def against_baseline(novelty: "Novelty", pods: int) -> str:
    """How a finding about that many pods, which is not new, compares with the baseline."""
    if (placed := novelty.placed_before) is not None:
        return f"Worse than in the baseline: fewer pods have a node than the {placed} before."
    if novelty.pods_before is not None:
        return f"Worse than in the baseline: {novelty.pods_before} before, now {pods}."
    if novelty.moved_from:
        return f"In the baseline, {novelty.moved_from} was short of that room instead."
    return "Also in the baseline."


def flag(name: str, value: object) -> str:
    """The line of a cure that changes the command, because the input does not say it."""
    meaning = {
        "--nodes": "have {} nodes",
        "--zones": "have nodes in the zones {}",
        "--surge": "upgrade with a surge of {}",
    }.get(name, f"have larger nodes, with {{}} {name.lstrip('-')}")
    return f"{meaning.format(value)} ({name} {value})"


def either(cure: str, other: "Cure") -> str:
    """A cure that was tried, and another way."""
    title = "Or, also tried:" if other.tried else "Or, by hand:"
    return "\n".join([cure, title, *(f"  {line}" for line in other.text.splitlines())])


def together(left: Sequence["Finding"]) -> str:
    """The note on the try of all cures at once, after which these still fail the check."""
    names = some(dict.fromkeys(each.workload or each.kind for each in left))
    outcome = f"still fails, for {names}" if left else "passes"
    return f"with the tried cures applied together, the check {outcome}"


def search_stopped(tries: int) -> str:
    """The note on a search for cures that has used up its tries."""
    return (
        f"the search for cures stopped at {tries} tries. Apply those that it found, and check again"
    )


def not_enough(left: "Finding") -> str:
    """Why a cure has further changes, after its first."""
    return f"The first change alone leaves this: {sentence(left, quoting=False)}."
