"""One cluster's API and watches."""

import re
from collections.abc import Callable
from pathlib import Path

from .._settings import Settings
from .api import Api
from .cache import Cache
from .transport import Transport


class Connection:
    """The API client and watch cache for one kubeconfig, and the cluster's version."""

    def __init__(
        self, kubeconfig: Path, settings: Settings, check_health: Callable[[], None] | None = None
    ) -> None:
        self.kubeconfig = kubeconfig
        self.api = Api(Transport(kubeconfig, check_health, settings.say), settings.say)
        self.cache = Cache(self.api)
        # A cluster that is not there at all should not cost a minute.
        release = self.api.get("/version", patience=2)["gitVersion"]
        self.version = re.split(r"[-+]", release.removeprefix("v"))[0]
        self.minor = int(self.version.split(".")[1])

    def close(self) -> None:
        """Stop the watches and close the connections."""
        self.cache.close()
        self.api.close()
