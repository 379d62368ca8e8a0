"""Small servers on loopback: HTTP with any handler, and proxies that lead to one fixed port."""

import base64
import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    tls = None

    def finish_request(self, request, address):
        with suppress(OSError):  # a client that refuses us, or hangs up
            if self.tls:
                request = self.tls.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, address)


@contextmanager
def serving(handler, tls=None):
    with _Server(("127.0.0.1", 0), handler) as server:
        server.tls = tls
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def http(answer, tls=None):
    """`answer(request)` gives a status, a body and, optionally, headers."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = answer(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | dict(*headers)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_): ...

    return serving(Handler, tls)


def server_tls(certificate, clients=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    if clients:
        clients.configure_trust(context)
        context.verify_mode = ssl.CERT_OPTIONAL
    return context


def proxy(port, seen, tls=None):
    """Speaks CONNECT and SOCKS5, and notes (protocol, login, host). Every tunnel ends at `port`."""

    class Handler(socketserver.StreamRequestHandler):
        def counted(self):
            return self.rfile.read(self.rfile.read(1)[0])

        def socks(self):
            login = ""
            if 2 in self.counted():
                self.wfile.write(b"\5\2")
                self.rfile.read(1)
                login = f"{self.counted().decode()}:{self.counted().decode()}"
                self.wfile.write(b"\1\0")
            else:
                self.wfile.write(b"\5\0")
            named = self.rfile.read(4)[3] == 3
            host = self.counted().decode() if named else socket.inet_ntoa(self.rfile.read(4))
            self.rfile.read(2)
            return ("socks", login, host), b"\5\0\0\1" + bytes(6)

        def connect(self):
            host, login = self.rfile.readline().split()[1].decode().rpartition(":")[0], ""
            while line := self.rfile.readline().strip():
                if line.lower().startswith(b"proxy-authorization"):
                    login = base64.b64decode(line.split()[-1]).decode()
            return ("connect", login, host), b"HTTP/1.1 200 OK\r\n\r\n"

        def handle(self):
            request, reply = self.socks() if self.rfile.read(1) == b"\5" else self.connect()
            seen.append(request)
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                self.wfile.write(reply)
                ends = {self.request: upstream, upstream: self.request}
                while ready := select.select(list(ends), [], [], 30)[0]:
                    if not (data := ready[0].recv(65536)):
                        return
                    ends[ready[0]].sendall(data)

    return serving(Handler, tls)
