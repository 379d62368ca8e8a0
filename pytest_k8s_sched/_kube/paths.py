"""What a request's path names."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

_PATH = re.compile(
    r"(?P<collection>/(?:api/v1|apis/(?P<group>[^/]+)/[^/]+)"
    r"(?:/namespaces/(?P<namespace>[^/]+)(?!/(?:status|finalize)$))?/(?P<plural>[^/]+))"
    r"(?:/(?P<name>[^/]+)(?:/(?P<subresource>.+))?)?"
)


@dataclass(frozen=True)
class Target:
    """The parts of an API path."""

    collection: str  # the path without name and subresource
    resource: str  # as kubectl writes it: "pods", "deployments.apps"
    namespace: str
    name: str  # still quoted
    subresource: str

    @property
    def object(self) -> str:
        """The path without its subresource."""
        return f"{self.collection}/{self.name}"


def parse(path: str) -> Target:
    """Every part is empty for a path that names no resource."""
    match = _PATH.fullmatch(path.rstrip("/"))
    if not match:
        return Target("", "", "", "", "")
    part = match.groupdict("")
    resource = f"{part['plural']}.{part['group']}".rstrip(".")
    namespace = unquote(part["namespace"])
    return Target(part["collection"], resource, namespace, part["name"], part["subresource"])
