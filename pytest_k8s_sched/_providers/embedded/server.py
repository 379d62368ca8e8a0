"""A small HTTPS server on loopback, for what the control plane asks of us."""

import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import orjson

from ..._errors import ApiError
from ..._objects import Obj

# From a request's target and body to the reply: JSON, an address to redirect to, or None for 404.
Answer = Callable[[str, bytes], Obj | list[Obj] | str | None]


class HttpsServer(ThreadingHTTPServer):
    """Serves `answer` until it is closed, with the certificate in the control plane's folder."""

    request_queue_size = 128  # a scheduler opens all its watches at once

    def __init__(
        self, folder: Path, answer: Answer, *, port: int = 0, certified_clients: bool = False
    ) -> None:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.crt")
        context.load_cert_chain(folder / "server.crt", folder / "server.key")
        if certified_clients:
            context.verify_mode = ssl.CERT_REQUIRED
        self.allow_reuse_port = bool(port)  # the control plane keeps that one reserved
        super().__init__(("127.0.0.1", port), _Handler)
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )
        self.answer, self._clients = answer, set[socket.socket]()
        threading.Thread(target=self.serve_forever, name="k8s-sched-server", daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Serve one connection, in a thread that waits do not take for one of the test's."""
        threading.current_thread().name = "k8s-sched-server"
        self._clients.add(request)
        try:
            super().finish_request(request, client_address)
        finally:
            self._clients.discard(request)

    def handle_error(self, *_: Any) -> None:
        """A client that is refused, or has left, is no news."""

    def close(self) -> None:
        """Stop serving, also on the connections that clients have kept open."""
        for each in (self.socket, *self._clients):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    """Turns one request into a call of `answer`."""

    server: HttpsServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # headers and body go in one packet

    def do_GET(self) -> None:
        """Reply with the answer, or with a Status that says why there is none."""
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            answer = self.server.answer(self.path, request)
            code, message = (404, f"nothing at {self.path}") if answer is None else (200, "")
        except ApiError as error:
            answer, code, message = None, error.status or 503, str(error)
        if answer is None:
            answer = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
            answer |= {"code": code, "message": message}
        if isinstance(answer, str):
            body = b""
            self.send_response_only(307)
            self.send_header("Location", answer)
        else:
            body = orjson.dumps(answer)
            self.send_response_only(code)
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_: Any) -> None:
        """Log nothing."""
