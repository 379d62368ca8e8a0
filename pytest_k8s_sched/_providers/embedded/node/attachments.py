"""Which node has each claim's volume attached, and which pods wait for one."""

from collections.abc import Mapping

from ...._model.podspec import claims_of, containers_of
from ...._objects import Obj, dig, name_of, namespace_of, uid_of

Key = tuple[str, str]  # a claim's namespace and name
SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}


def _keys(pod: Obj) -> list[Key]:
    return [(namespace_of(pod), name) for name in claims_of(pod)]


def _mounted(pod: Obj) -> Obj:
    """The pod with only the volumes that a container uses."""
    spec = pod["spec"]
    used = {
        each["name"]
        for _, _, container in containers_of(pod)
        for each in (*container.get("volumeMounts", ()), *container.get("volumeDevices", ()))
    }
    return pod | {"spec": {"volumes": [each for each in spec["volumes"] if each["name"] in used]}}


class Attachments:
    """The volumes in use on all nodes. One that is ReadWriteOnce serves one node at a time."""

    def __init__(self) -> None:
        self.news = 0  # how often a claim has changed
        self._users: dict[Key, dict[str, Obj]] = {}  # the pods that have each volume, by UID
        self._waiting: dict[str, tuple[Key, Obj]] = {}  # by UID: the claim awaited, and the pod

    def is_attached(self, pod: Obj) -> bool:
        """Whether the pod has all its volumes."""
        return all(uid_of(pod) in self._users.get(key, ()) for key in _keys(pod))

    def is_waiting(self, pod: Obj) -> bool:
        """Whether the pod waits for a volume."""
        return uid_of(pod) in self._waiting

    def attach(self, pod: Obj) -> None:
        """Count the pod's volumes as attached to its node."""
        for key in _keys(pod):
            self._users.setdefault(key, {})[uid_of(pod)] = pod

    def _obstacle(self, pod: Obj, key: Key, claim: Obj | None) -> str | None:
        if not claim or dig(claim, "status", "phase") != "Bound":
            if key[1] not in claims_of(_mounted(pod)):
                return None
            state = "is not bound" if claim else "does not exist"
            return f"Unable to attach or mount volumes: the claim {key[1]} {state}"
        if SHARED_MODES & {*(claim["status"].get("accessModes") or claim["spec"]["accessModes"])}:
            return None
        for user in self._users.get(key, {}).values():
            if (node := user["spec"]["nodeName"]) != pod["spec"]["nodeName"]:
                return (
                    f"Multi-Attach error: the ReadWriteOnce claim {key[1]} is already used by "
                    f"{name_of(user)} on {node}"
                )
        return None

    def request(self, pod: Obj, claims: Mapping[str, Obj | None]) -> str | None:
        """Attach all its volumes, or say what it now waits for."""
        self._waiting.pop(uid_of(pod), None)
        for key in _keys(pod):
            if obstacle := self._obstacle(pod, key, claims[key[1]]):
                self._waiting[uid_of(pod)] = key, pod
                return obstacle
        self.attach(pod)
        return None

    def _woken(self, key: Key) -> list[Obj]:
        uids = [uid for uid, (awaited, _) in self._waiting.items() if awaited == key]
        return [self._waiting.pop(uid)[1] for uid in uids]

    def release(self, pod: Obj) -> list[Obj]:
        """Detach the pod's volumes. Returns the pods that should try again."""
        self._waiting.pop(uid_of(pod), None)
        woken = []
        for key in _keys(pod):
            if self._users.get(key, {}).pop(uid_of(pod), None):
                if not self._users[key]:
                    del self._users[key]
                woken += self._woken(key)
        return woken

    def wake(self, claim: Obj) -> list[Obj]:
        """Take note that a claim has changed. Returns the pods that waited for it."""
        self.news += 1
        return self._woken((namespace_of(claim), name_of(claim)))
