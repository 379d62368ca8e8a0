"""The user's own program, and a certificate for it to serve with."""

import base64
from dataclasses import dataclass
from pathlib import Path

from .._kube.kubeconfig import write_private
from .._providers.program import Program


class Process:
    """A program of the user's that runs against the cluster."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def __repr__(self) -> str:
        return f"<Process {self._program.name}>"

    @property
    def log(self) -> str:
        """Its standard output and error so far."""
        return self._program.log.read_text(errors="replace")

    def stop(self) -> None:
        """End it before the scope does. That is no failure, unless it had died already."""
        self._program.check()
        self._program.stop()


@dataclass(frozen=True)
class Certificate:
    """The files of a serving certificate, and its authority in base64."""

    cert: Path
    key: Path
    ca_bundle: str


def certificate_in(folder: Path) -> Certificate:
    """Named as in a TLS Secret, so that the folder can stand in for its mount."""
    cert, key, authority = (folder / name for name in ("tls.crt", "tls.key", "ca.crt"))
    if not authority.exists():
        import trustme

        issuer = trustme.CA()
        leaf = issuer.issue_cert("127.0.0.1", "localhost")
        folder.mkdir(exist_ok=True)
        write_private(cert, leaf.cert_chain_pems[0].bytes())
        write_private(key, leaf.private_key_pem.bytes())
        write_private(authority, issuer.cert_pem.bytes())
    return Certificate(cert, key, base64.b64encode(authority.read_bytes()).decode())
