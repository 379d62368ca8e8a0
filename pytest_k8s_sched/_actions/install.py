"""A release manifest, for a program that runs beside the cluster and not in it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from .._documents.sources import Document
from .._errors import InputError, SchedWarning
from .._kube import kinds
from .._kube.api import unless_present
from .._model.exported import creatable
from .._model.podspec import template_of
from .._objects import Obj, dig, name_of, namespace_of, some, suggestion, title_of
from .._session.scope import Scope
from .launch import is_custom, is_namespaced, launch


def _service_of(client: Obj | None) -> str:
    service = dig(client, "service")
    return f"{service.get('namespace')}/{service.get('name')}" if service else ""


def _clients(obj: Obj) -> Iterator[Obj]:
    """How the API server is to call each of its webhooks."""
    if obj["kind"].endswith("WebhookConfiguration"):
        yield from (hook.get("clientConfig") or {} for hook in obj.get("webhooks") or ())
    elif client := dig(obj, "spec", "conversion", "webhook", "clientConfig"):
        yield client


def _redirect(obj: Obj, ports: Mapping[str, int], ca_bundle: str) -> list[str]:
    """Send its webhooks to loopback, or take them out. Returns the Services of the latter."""
    for client in _clients(obj):
        if port := ports.get(_service_of(client)):
            path = client.pop("service").get("path") or ""
            client |= {"url": f"https://127.0.0.1:{port}{path}", "caBundle": ca_bundle}
    unserved = list(filter(None, map(_service_of, _clients(obj))))
    if unserved and (hooks := obj.get("webhooks")):
        obj["webhooks"] = [hook for hook in hooks if not _service_of(hook.get("clientConfig"))]
    elif unserved:
        obj["spec"]["conversion"] = {"strategy": "None"}
    return unserved


def _require_known(ports: Mapping[str, int], objects: Sequence[Obj]) -> None:
    called = sorted({_service_of(client) for obj in objects for client in _clients(obj)} - {""})
    for name, port in ports.items():
        if not isinstance(port, int):
            raise TypeError(f"services takes a port number for {name}, not {port!r}")
        if name not in called:
            raise InputError(
                f"No webhook in the manifest calls the Service {name!r}{suggestion(name, called)}. "
                f"They call: {some(called) or 'none'}"
            )


def install(
    scope: Scope, documents: Sequence[Document], ports: Mapping[str, int], ca_bundle: str
) -> None:
    """Create a release's objects, without its workloads, and with its webhooks sent to `ports`."""
    objects = [document.data for document in documents]
    _require_known(ports, objects)
    if ports and scope.provider.shared:
        scope.settings.skip(
            "only the embedded cluster can call webhooks on this machine's loopback"
        )
    definitions = list(filter(kinds.DEFINITION.matches, objects))
    kept, namespaces, unserved, left_out = [], {}, set(), []
    for document in documents:
        obj = creatable(document.data)
        try:
            namespaced = is_namespaced(scope, document, definitions)
        except InputError:
            if not is_custom(obj):
                raise
            left_out.append(title_of(obj))  # it is of another add-on, which is not installed
            continue
        # An API that nothing serves would hold up discovery, and every namespace's deletion.
        is_unserved_api = obj["kind"] == "APIService" and dig(obj, "spec", "service")
        if kinds.NAMESPACE.matches(obj):
            namespaces[name_of(obj)] = obj
        elif not template_of(obj) and not is_unserved_api:
            obj["metadata"]["namespace"] = (namespace_of(obj) or "default") if namespaced else None
            unserved |= set(_redirect(obj, ports, ca_bundle))
            kept.append(Document(obj, document.origin))
    for name in {namespace_of(document.data) for document in kept} - {""} | namespaces.keys():
        body = namespaces.get(name) or {**kinds.NAMESPACE.header, "metadata": {"name": name}}
        unless_present(partial(scope.write.create, body))
    # Webhooks last, because nothing may be serving them yet.
    launch(scope, sorted(kept, key=lambda document: "webhooks" in document.data))
    if unserved:
        example = f"services={{{min(unserved)!r}: PORT}}"
        problem = f"install() left out the webhooks that call {some(sorted(unserved))}"
        warnings.warn(f"{problem}. To test them, give {example}", SchedWarning, stacklevel=3)
    if left_out:
        problem = f"install() left out {some(left_out)}, whose kinds the cluster does not serve"
        warnings.warn(problem, SchedWarning, stacklevel=3)
