"""The words for what a twin leaves out of its input, and for where it differs from it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..._objects import some
from ..input.inventory import Inventory
from ..input.remarks import Gap, Note

_NOTES = {
    Note.FOLLOWED: "rendered what these point to from your working copy",
    Note.NO_MANIFESTS: "skipped these files, which hold no Kubernetes object",
    Note.STAND_INS: "tried each of these as a Deployment or a StatefulSet, without its own controller",
    Note.PLACED_ANEW: "placed the pods of these anew, because they differ from those that run",
    Note.RAISED_REQUESTS: "raised the requests of these to their VerticalPodAutoscaler's minAllowed",
    Note.FINISHED_RUNS: "a finished pod stays of each of these, and a PodDisruptionBudget selects it",
    Note.MADE_UP: "made up what the input refers to and lacks",
    Note.OTHER_SCHEDULERS: "the twin's scheduler stands in for schedulers that do not run here",
    Note.WITHOUT_NODE: "scheduled these pods anew, because their nodes are not in the input",
    Note.WITHOUT_OWNER: "these pods stay as load, because their owners are missing or cannot run here",
    Note.STILL_STARTING: "new pods were still starting in these rollouts, and count as Ready",
    Note.STAND_IN_VOLUMES: "these get stand-in volumes, tied to a zone or node as their class would",
}
_GAPS = {
    Gap.NOT_RENDERED: "what these would deploy, which was not rendered",
    Gap.OPERATOR_PODS: "the pods that an operator would make for",
    Gap.NO_VALID_WORKLOAD: "custom resources that make no valid workload",
    Gap.GUESSED_NODES: "whether the cloud has the kind of node that was assumed for",
    Gap.UNKNOWN_VARIABLES: "objects that need variables which Flux takes from the cluster",
    Gap.SIDECARS: "the sidecars that a webhook would inject into",
    Gap.MUTATION: "what these webhooks and policies would add to pods",
    Gap.VALIDATION: "the pods that these webhooks and policies would refuse",
    Gap.POLICIES_ON_OPERATORS: "what admission policies would say about",
    Gap.VPA: "the requests that these autoscalers would set from usage",
    Gap.IDLE_AUTOSCALER: "autoscalers whose workload was not tried",
    Gap.OPERATOR_VOLUMES: "the volumes that an operator would claim for",
    Gap.SCHEDULER_CONFIG: "a KubeSchedulerConfiguration, which counts only when given with "
    "--scheduler-config",
    Gap.DESCHEDULER_POLICY: "a DeschedulerPolicy, which counts only when given with --policy",
    Gap.OTHER_SCHEDULERS: "the choices of other schedulers",
    Gap.GANGS: "the gang scheduling of",
    Gap.DEVICES: "devices in a version of their API that the twin does not serve",
    Gap.UNKNOWN_KIND: "whether these would make or change pods",
    Gap.SUSPENDED: "suspended CronJobs",
    Gap.NO_REPLICAS: "the pod templates of workloads with 0 replicas",
    Gap.OTHER_HOOKS: "hooks that do not run in an installation or an upgrade",
    Gap.UNKNOWN_GROUP: "the growth of node groups whose nodes are not known (describe each in a Pool)",
    Gap.NOT_INCLUDED: "manifests that no kustomization includes",
    Gap.READINESS_GATES: "the readiness gates of",
    Gap.CONFIG_MAPS_AND_SECRETS: "whether these exist, which pods need to start",
    Gap.STUCK_TERMINATING: "a drain's wait for these pods, which are stuck Terminating",
    Gap.RUNS_ALREADY: "other changes to these custom resources, whose running pods were kept",
    Gap.UNSEEN_CHANGES: "rollouts for changes that a snapshot cannot show, as to the environment "
    "(see --restart)",
}


def input_note(note: Note, names: Sequence[str]) -> str:
    """One way in which the twin differs from its input."""
    return f"{_NOTES[note]}: {some(names)}"


def input_notes(inventory: Inventory) -> Iterator[str]:
    """Where the twin differs from its input."""
    for note, names in inventory.notes.items():
        yield input_note(note, names)
    counts = sorted(inventory.skipped.items())
    if listed := ", ".join(f"{count} {kind}" for kind, count in counts if count > 0):
        yield f"skipped, as they have no bearing on scheduling: {listed}"


def _short(gap: Gap, labels: Sequence[str]) -> list[str]:
    """Without their namespaces, where that leaves them distinct."""
    if gap is Gap.NOT_INCLUDED:  # these are files
        return list(labels)
    titles = {label: label.split("/", 1)[1] if label.count("/") > 1 else label for label in labels}
    uses = Counter(titles.values())
    return [title if uses[title] == 1 else label for label, title in titles.items()]


def input_gaps(inventory: Inventory) -> dict[str, str]:
    """What was not checked, and of which objects. All that bears on pods is named, and comes first."""
    found = {}
    for gap in (each for each in Gap if each in inventory.untried):
        names = _short(gap, inventory.untried[gap])
        found[_GAPS[gap]] = some(names, len(names) if gap.bears_on_pods or gap.is_workload else 20)
    return found
