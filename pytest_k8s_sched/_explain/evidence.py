"""The state of a cluster at one moment of a test, and how it came about."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from .._model.pods import is_active, node_of
from .._model.resources.requests import Usage, usage
from .._objects import Obj, full_name, name_of, uid_of
from .._sync.history import History, PodHistory
from .._sync.view import View
from . import scores
from .causes.preemption import displaced
from .live import ground_of
from .subject import Ground


@dataclass
class Evidence:
    nodes: list[Obj]  # sorted by name
    pods: list[Obj]  # everybody's
    own: list[Obj]  # those in the test's namespaces
    namespaces: set[str]
    histories: dict[str, PodHistory]
    history: History
    minor: int
    read_log: Callable[[], Iterable[str]]
    without_scores: str
    survey: Callable[[], Ground]
    displaced: Callable[[], list[tuple[list[Obj], Obj | None]]]
    rehearsed: bool = False  # its reader has manifests, and no test

    @classmethod
    def of(cls, view: View, *, rehearsed: bool = False) -> "Evidence":
        with view.cache.lock:
            return cls(
                nodes=view.nodes(),
                pods=view.pods(),
                own=view.own_pods(),
                namespaces=set(view.namespaces),
                histories=dict(view.history.pods),
                history=view.history,
                minor=view.minor,
                read_log=view.read_log,
                without_scores=view.provider.without_scores(),
                survey=partial(ground_of, view),
                displaced=partial(displaced, view),
                rehearsed=rehearsed,
            )

    @cached_property
    def ground(self) -> Ground:
        return self.survey()

    @cached_property
    def usage(self) -> dict[str, Usage]:
        return usage(self.nodes, self.pods, self.minor)

    @cached_property
    def by_name(self) -> dict[str, Obj]:
        return {name_of(node): node for node in self.nodes}

    @cached_property
    def pending(self) -> list[Obj]:
        return [pod for pod in self.own if not node_of(pod) and is_active(pod)]

    @cached_property
    def _scorings(self) -> dict[str, scores.Scoring]:
        return scores.parse(self.read_log())

    @cached_property
    def _namesakes(self) -> dict[str, PodHistory]:
        return {full_name(history.pod): history for history in self.histories.values()}

    def scoring(self, pod: Obj) -> scores.Scoring | None:
        """The cycle that placed the pod. The log names pods, so only a name's last bearer has one."""
        history = self._namesakes.get(full_name(pod))
        if not history or uid_of(history.pod) != uid_of(pod) or not history.scheduled:
            return None
        scoring = self._scorings.get(full_name(pod))
        return scoring if scoring and node_of(pod) in scoring.plugins else None

    def neighbours_of(self, pod: Obj) -> list[Obj]:
        """The pods that held nodes when this one was placed, or that do now if it is not."""
        history = self.histories.get(uid_of(pod))
        if not history or history.bound is None:
            return [other for other in self.pods if node_of(other) and uid_of(other) != uid_of(pod)]
        foreign = [other for other in self.pods if uid_of(other) not in self.histories]
        step = history.bound
        return foreign + [each.pod for each in self.histories.values() if each.held_node_at(step)]
