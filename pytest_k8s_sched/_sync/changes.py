"""That the cluster has changed, and when. Whatever we know of it holds as of some step."""

import itertools
import threading
from weakref import WeakSet

from .._kube.cache import Cache
from .._kube.kinds import NODE, POD
from .._model.feasibility import no_execute_taints, taint_text
from .._model.labels import SILENT
from .._model.nodes import differ
from .._model.pods import is_finished, is_probe, node_of
from .._objects import Obj, annotations_of, name_of


class Changes:
    """Numbers the changes to a cluster in steps, and keeps the last step of each sort."""

    def __init__(self, cache: Cache) -> None:
        self.step = itertools.count(1).__next__
        self.news = 0  # the last step that the scheduler must hear of before it gets a pod
        self.nodes = 0  # the last that changed a node
        self.node = ""  # and its name
        self.room = 0  # the last that could have made room for a Pending pod
        # The nodes that have NoExecute taints, and the step at which each of those came.
        self.tainted: dict[str, dict[str, int]] = {}
        self.silent: dict[str, int] = {}  # the nodes that `disconnect` has silenced, and since when
        self.in_barrier = False  # a thread is finding out what a scheduler has seen
        self.outsiders: set[str] = set()  # the open scopes that gave out a kubeconfig or a client
        self.early_threads = WeakSet(threading.enumerate())  # too early to be a test's
        with cache.lock:
            cache[NODE].listeners.append(self._node_changed)
            cache[POD].listeners.append(self._pod_changed)
            for node in cache[NODE].all():
                self._note_troubles(name_of(node), node)

    def written(self, *, room: bool) -> None:
        """Note a write of ours, and whether it may have made `room` for a Pending pod."""
        self.news = self.step()
        if room:
            self.room = self.news

    def disregard_daemon_threads(self) -> None:
        """Stop counting the daemon threads that run now, which earlier tests or plugins have left.

        Those of a ThreadPoolExecutor are no daemons. They count, because a test may reuse them.
        """
        self.early_threads |= {thread for thread in threading.enumerate() if thread.daemon}

    def _node_changed(self, old: Obj | None, new: Obj | None) -> None:
        if differ(old, new):
            self.nodes = self.room = self.step()
            self.node = name_of(new) if new else ""
            self._note_troubles(name_of(new or old or {}), new or {})

    def _note_troubles(self, name: str, node: Obj) -> None:
        """Keep track of since when the node is silent, and has each of its NoExecute taints."""
        since = self.silent.pop(name, self.nodes)
        if SILENT in annotations_of(node):
            self.silent[name] = since
        known = self.tainted.pop(name, {})
        if texts := list(map(taint_text, no_execute_taints(node))):
            self.tainted[name] = {text: known.get(text, self.nodes) for text in texts}

    def _pod_changed(self, old: Obj | None, new: Obj | None) -> None:
        # Inside the scheduler, pods with and without a node take separate paths too.
        pod = new or old
        if pod and node_of(pod) and not is_probe(pod) and (not old or not new or is_finished(pod)):
            self.news = self.step()
