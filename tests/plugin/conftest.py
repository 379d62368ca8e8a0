from contextlib import closing

import pytest
from support import state

from pytest_k8s_sched._providers.embedded.node_specs import Workers
from pytest_k8s_sched._session.scope import Scope
from pytest_k8s_sched._session.session import Session
from pytest_k8s_sched._settings import Settings


class Host:
    """A cluster that is somebody else's, as far as the runs under test can tell."""

    def __init__(self, session):
        self.scope = Scope(session, workers=Workers(4))
        self.scope.open()
        self.api, self.cache, self.plane = (
            self.scope.api,
            self.scope.view.cache,
            session.provider._plane,
        )
        self.kubeconfig = session.connection.kubeconfig

    def options(self, kubeconfig=None):
        file = kubeconfig or self.kubeconfig
        return ["--sched-cluster=existing", f"--sched-kubeconfig={file}", "--sched-disposable"]

    def state(self):
        return state(self.api)


@pytest.fixture(scope="module")
def host(warm):
    with closing(Session(Settings(warm=warm))) as session:
        yield Host(session)
