import queue

from pytest_k8s_sched._kube import api


def test_requests_that_take_long_tell_their_progress(monkeypatch):
    monkeypatch.setattr(api, "PROGRESS_EVERY", 0.001)
    said = queue.SimpleQueue()
    client = api.Api(None, said.put)

    def hear(text):
        """Ends only once that has been said."""
        while text not in said.get(timeout=60):
            pass
        return text

    assert client.slowly(lambda: hear("s of deleting"), lambda: "deleting") == "s of deleting"
    assert client.each(lambda text: text and hear(text), ["", "1 of 2"]) == ["", "1 of 2"]
