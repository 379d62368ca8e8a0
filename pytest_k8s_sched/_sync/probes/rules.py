"""Keeping up with the admission policies and webhooks that a test installs."""

import threading

from ..._kube.api import Api
from ..._ledger import admission


class Rules:
    """The admission rules that admission may not yet have seen. Only our own cluster has any."""

    def __init__(self, api: Api, helpers: str) -> None:
        self.unseen: set[str] = set()  # collections that we wrote to, since admission caught up
        self.strangers: set[str] = set()  # scopes in which other clients may write rules too
        self._api, self._helpers = api, helpers
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        """Return once the rules are in force as they now are, and let our helpers pass."""
        if self.unseen or self.strangers:
            with self._lock:
                unseen = set(self.unseen)
                admission.await_rules(self._api, self._helpers, unseen)
                self.unseen -= unseen
