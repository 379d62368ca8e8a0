"""A busy API server, played by a server on loopback."""

import json
from contextlib import closing, contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
import servers

from pytest_k8s_sched import ApiError, WaitTimeout
from pytest_k8s_sched._kube import kubeconfig, limits, transport
from pytest_k8s_sched._kube.api import Api


@contextmanager
def api_of(answer, folder):
    def encoded(request):
        status, body, *headers = answer(dict(parse_qsl(urlsplit(request.path).query)))
        return status, json.dumps(body).encode(), *headers

    with servers.http(encoded) as port:
        file = kubeconfig.write(folder / "config", "it", {"server": f"http://127.0.0.1:{port}"}, {})
        with closing(Api(transport.Transport(file), print)) as api:
            yield api


def test_retry_after_is_heeded_within_the_calls_limit(tmp_path, monkeypatch):
    events, pauses = [], iter([7, 3, None, 20, 3600])
    monkeypatch.setattr(transport.time, "sleep", lambda s: s >= 1 and events.append(s))

    def answer(_):
        events.append("request")
        pause = next(pauses)
        return (
            (429, {"message": "Too many requests"}, {"Retry-After": pause}) if pause else (200, {})
        )

    with api_of(answer, tmp_path) as api:
        assert api.get("/api") == {}
        assert events == ["request", 7, "request", 3, "request"]
        with limits.under(limits.Limit("it", 5)), pytest.raises(WaitTimeout, match="pause of 20 s"):
            api.get("/api")
        with pytest.raises(ApiError, match="pause of 3600 s"):
            api.get("/api")
    assert events[5:] == ["request", "request"]


def test_a_list_whose_next_page_has_expired_gives_each_object_once(tmp_path):
    def answer(query):
        if "continue" in query:
            return 410, {
                "message": "The provided continue parameter is too old",
                "reason": "Expired",
            }
        names, metadata = ("ab", {"continue": "x"}) if "limit" in query else ("bcd", {})
        items = [{"metadata": {"name": name}} for name in names if query["labelSelector"] == "l"]
        return 200, {"kind": "PodList", "apiVersion": "v1", "metadata": metadata, "items": items}

    with api_of(answer, tmp_path) as api:
        pods = api.items("/api/v1/pods", {"labelSelector": "l"})
    assert [pod["metadata"]["name"] for pod in pods] == ["a", "b", "c", "d"]
