"""An admission webhook that takes the chance out of a new pod's name and its arrival.

It numbers the pods that would get a random name, and gives each pod the label HELD, which hides it
from the scheduler. `_sync/dispatcher.py` takes that label off, from one pod at a time.
"""

import threading
import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Collection

import orjson

from ..._kube.connection import Connection
from ..._kube.kinds import POD
from ..._model.labels import HELD
from ..._model.pods import is_active, is_probe, node_of
from ..._model.podspec import pinned_node
from ..._objects import Obj, labels_of, name_of
from ..scheduler_config import DEFAULT_PROFILE

NAME = "k8s-sched-intake"
_PREFIX, _DIGITS = 58, 5  # the lengths of a generated name's parts


def can_be_held(pod: Obj, profiles: Collection[str]) -> bool:
    """Whether the pod waits for nothing but our own scheduler."""
    spec = pod["spec"]
    is_ours = (spec.get("schedulerName") or DEFAULT_PROFILE) in profiles
    waits = is_active(pod) and not node_of(pod) and not spec.get("schedulingGates")
    return is_ours and waits and not is_probe(pod)


def registration(url: str, authority: bytes) -> Obj:
    """The object that has the API server call the webhook."""
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    webhook = {
        "name": "intake.k8s-sched.io",
        "clientConfig": {"url": url, "caBundle": b64encode(authority).decode()},
        "rules": [pods | {"operations": ["CREATE"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "NoneOnDryRun",
        "timeoutSeconds": 30,
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": NAME},
        "webhooks": [webhook],
    }


class Intake:
    """Answers the API server's AdmissionReview of each new pod."""

    def __init__(self, connection: Connection, profiles: Callable[[], Collection[str]]) -> None:
        self.is_active = False  # otherwise it changes no pod
        self._profiles = profiles
        self.calls = 0
        self._pods = connection.cache[POD]
        self._lock = threading.Lock()
        self.forget_names()

    def forget_names(self) -> None:
        """Number pods from the start again."""
        self._numbers: Counter[tuple[str, str, str]] = Counter()
        self._given: set[tuple[str, str]] = set()

    def review(self, review: Obj) -> Obj:
        """Admit the pod, with our changes."""
        request, changes = review["request"], Obj()
        pod = request["object"]
        self.calls += 1
        if self.is_active and not request.get("dryRun"):
            if not name_of(pod) and pod["metadata"].get("generateName"):
                changes["/metadata/name"] = self._name(pod, request["namespace"])
            if can_be_held(pod, self._profiles()):
                changes["/metadata/labels"] = labels_of(pod) | {HELD: "true"}
        response = {"uid": request["uid"], "allowed": True}
        if changes:
            patch = [{"op": "add", "path": k, "value": v} for k, v in changes.items()]
            response |= {"patchType": "JSONPatch", "patch": b64encode(orjson.dumps(patch)).decode()}
        return {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}

    def _name(self, pod: Obj, namespace: str) -> str:
        """A DaemonSet makes its pods in any order, so their numbers start from their nodes' names."""
        prefix, node = pod["metadata"]["generateName"][:_PREFIX], pinned_node(pod) or ""
        with self._lock:
            while True:
                self._numbers[namespace, prefix, node] += 1
                number = zlib.crc32(node.encode()) + self._numbers[namespace, prefix, node]
                name = f"{prefix}{number % 10**_DIGITS:0{_DIGITS}}"
                if (namespace, name) not in self._given and not self._pods.get(name, namespace):
                    self._given.add((namespace, name))
                    return name
