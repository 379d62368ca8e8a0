"""What is said about an input besides findings, as data. `output/coverage.py` has the words."""

from enum import Enum, auto


class Note(Enum):
    """A way in which the twin differs from its input."""

    FOLLOWED = auto()
    NO_MANIFESTS = auto()
    STAND_INS = auto()
    PLACED_ANEW = auto()
    RAISED_REQUESTS = auto()
    FINISHED_RUNS = auto()
    MADE_UP = auto()
    OTHER_SCHEDULERS = auto()
    WITHOUT_NODE = auto()
    WITHOUT_OWNER = auto()
    STILL_STARTING = auto()
    STAND_IN_VOLUMES = auto()


class Gap(Enum):
    """A reason for which something was not checked. Results list them in this order."""

    # It would make pods.
    NOT_RENDERED = auto()
    OPERATOR_PODS = auto()
    NO_VALID_WORKLOAD = auto()
    GUESSED_NODES = auto()
    UNKNOWN_VARIABLES = auto()
    # It would change or refuse pods, or might.
    SIDECARS = auto()
    MUTATION = auto()
    VALIDATION = auto()
    POLICIES_ON_OPERATORS = auto()
    VPA = auto()
    IDLE_AUTOSCALER = auto()
    OPERATOR_VOLUMES = auto()
    SCHEDULER_CONFIG = auto()
    DESCHEDULER_POLICY = auto()
    OTHER_SCHEDULERS = auto()
    GANGS = auto()
    DEVICES = auto()
    UNKNOWN_KIND = auto()
    # It makes no pods as it stands.
    SUSPENDED = auto()
    NO_REPLICAS = auto()
    OTHER_HOOKS = auto()
    # The rest.
    UNKNOWN_GROUP = auto()
    NOT_INCLUDED = auto()
    READINESS_GATES = auto()
    CONFIG_MAPS_AND_SECRETS = auto()
    STUCK_TERMINATING = auto()
    UNSEEN_CHANGES = auto()
    RUNS_ALREADY = auto()

    @property
    def is_workload(self) -> bool:
        """Whether each of its objects counts as a workload that was not checked."""
        idle = self in (Gap.SUSPENDED, Gap.NO_REPLICAS, Gap.OTHER_HOOKS)
        return idle or self.value <= Gap.UNKNOWN_VARIABLES.value

    @property
    def bears_on_pods(self) -> bool:
        """Whether it would make or change pods. That fails `--strict`."""
        return self.value <= Gap.UNKNOWN_KIND.value
