"""What is said about an input besides findings. In a result, names follow each text."""

from enum import Enum, unique


@unique
class Note(Enum):
    """A way in which the twin differs from its input."""

    FOLLOWED = "rendered what these point to from your working copy"
    NO_MANIFESTS = "skipped these files, which hold no Kubernetes object"
    STAND_INS = "tried each of these as a Deployment or a StatefulSet, without its own controller"
    PLACED_ANEW = "placed the pods of these anew, because they differ from those that run"
    RAISED_REQUESTS = "raised the requests of these to their VerticalPodAutoscaler's minAllowed"
    FINISHED_RUNS = "a finished pod stays of each of these, and a PodDisruptionBudget selects it"
    MADE_UP = "made up what the input refers to and lacks"
    OTHER_SCHEDULERS = "the twin's scheduler stands in for schedulers that do not run here"
    WITHOUT_NODE = "scheduled these pods anew, because their nodes are not in the input"
    WITHOUT_OWNER = "these pods stay as load, because their owners are missing or cannot run here"
    STILL_STARTING = "new pods were still starting in these rollouts, and count as Ready"
    STAND_IN_VOLUMES = "these get stand-in volumes, tied to a zone or node as their class would"


@unique
class Gap(Enum):
    """A reason for which something was not checked. Results list them in this order."""

    # It would make pods.
    NOT_RENDERED = "what these would deploy, which was not rendered"
    OPERATOR_PODS = "the pods that an operator would make for"
    NO_VALID_WORKLOAD = "custom resources that make no valid workload"
    GUESSED_NODES = "whether the cloud has the kind of node that was assumed for"
    UNKNOWN_VARIABLES = "objects that need variables which Flux takes from the cluster"
    # It would change or refuse pods, or might.
    SIDECARS = "the sidecars that a webhook would inject into"
    MUTATION = "what these webhooks and policies would add to pods"
    VALIDATION = "the pods that these webhooks and policies would refuse"
    POLICIES_ON_OPERATORS = "what admission policies would say about"
    VPA = "the requests that these autoscalers would set from usage"
    IDLE_AUTOSCALER = "autoscalers whose workload was not tried"
    OPERATOR_VOLUMES = "the volumes that an operator would claim for"
    SCHEDULER_CONFIG = (
        "a KubeSchedulerConfiguration, which counts only when given with --scheduler-config"
    )
    DESCHEDULER_POLICY = "a DeschedulerPolicy, which counts only when given with --policy"
    OTHER_SCHEDULERS = "the choices of other schedulers"
    GANGS = "the gang scheduling of"
    DEVICES = "devices in a version of their API that the twin does not serve"
    UNKNOWN_KIND = "whether these would make or change pods"
    # It makes no pods as it stands.
    SUSPENDED = "suspended CronJobs"
    NO_REPLICAS = "the pod templates of workloads with 0 replicas"
    OTHER_HOOKS = "hooks that do not run in an installation or an upgrade"
    # The rest.
    UNKNOWN_GROUP = "the growth of node groups whose nodes are not known (describe each in a Pool)"
    NOT_INCLUDED = "manifests that no kustomization includes"
    READINESS_GATES = "the readiness gates of"
    CONFIG_MAPS_AND_SECRETS = "whether these exist, which pods need to start"
    STUCK_TERMINATING = "a drain's wait for these pods, which are stuck Terminating"
    UNSEEN_CHANGES = (
        "rollouts for changes that a snapshot cannot show, as to the environment (see --restart)"
    )
    RUNS_ALREADY = "other changes to these custom resources, whose running pods were kept"

    def _is_up_to(self, last: "Gap") -> bool:
        return list(Gap).index(self) <= list(Gap).index(last)

    @property
    def is_workload(self) -> bool:
        """Whether each of its objects counts as a workload that was not checked."""
        idle = self in (Gap.SUSPENDED, Gap.NO_REPLICAS, Gap.OTHER_HOOKS)
        return idle or self._is_up_to(Gap.UNKNOWN_VARIABLES)

    @property
    def bears_on_pods(self) -> bool:
        """Whether it would make or change pods. That fails `--strict`."""
        return self._is_up_to(Gap.UNKNOWN_KIND)
