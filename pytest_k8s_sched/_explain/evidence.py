"""The state of a cluster at one moment of a test, and how it came about."""

from functools import cached_property

from .._model.pods import is_active, node_of
from .._objects import Obj, full_name, uid_of
from .._sync.history import PodHistory
from .._sync.view import View
from . import scores
from .live import capture


class Evidence:
    """What a failure is explained from: the cluster's state, our pods' history, and the scores."""

    def __init__(self, view: View, *, rehearsed: bool = False) -> None:
        self.view, self.history = view, view.history
        self.rehearsed = rehearsed  # its reader has manifests, and no test
        self.without_scores = view.provider.without_scores()  # why there are none, if so
        with view.cache.lock:
            self.state, self.own = capture(view), view.own_pods()
            self.histories = dict(view.history.pods)
        self.nodes = list(self.state.nodes.values())

    @cached_property
    def pending(self) -> list[Obj]:
        """Our active pods that have no node."""
        return [pod for pod in self.own if not node_of(pod) and is_active(pod)]

    @cached_property
    def _scorings(self) -> dict[str, scores.Scoring]:
        return scores.parse(self.view.read_log())

    @cached_property
    def _namesakes(self) -> dict[str, PodHistory]:
        return {full_name(past.pod): past for past in self.histories.values()}

    def scoring(self, pod: Obj) -> scores.Scoring:
        """The cycle that placed the pod. The log has only names, so an earlier namesake has none."""
        past = self._namesakes.get(full_name(pod))
        if past and uid_of(past.pod) == uid_of(pod) and past.scheduled:
            scoring = self._scorings.get(full_name(pod))
            if scoring and node_of(pod) in scoring.plugins:
                return scoring
        return scores.Scoring()

    def neighbours_of(self, pod: Obj) -> list[Obj]:
        """The pods that held nodes when this one was placed, or that do now if it is not."""
        past = self.histories.get(uid_of(pod))
        if not past or past.bound is None:
            return [other for other in self.state.placed if uid_of(other) != uid_of(pod)]
        foreign = [other for other in self.state.pods if uid_of(other) not in self.histories]
        step = past.bound
        return foreign + [each.pod for each in self.histories.values() if each.held_node_at(step)]
