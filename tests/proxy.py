"""A proxy in front of the API server that can hold back one client's watch or requests."""

import http.client
import json
import re
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Hold:
    """The patterns match "agent METHOD path", and `until` ends with the reply's status."""

    what: str
    until: str
    seconds: float
    over: threading.Event = field(default_factory=threading.Event)
    overtaken: bool = False  # the request `until` was made while we held back

    def wait(self):
        self.over.wait(self.seconds)
        self.over.set()


class Proxy(ThreadingHTTPServer):
    block_on_close = False
    request_queue_size = 128

    def __init__(self, folder, upstream):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream, self.hold = upstream, None
        self.trust = ssl.create_default_context(cafile=folder / "ca.crt")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.crt", folder / "server.key")
        self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def handle_error(self, *_): ...  # a component was stopped in mid-request

    @contextmanager
    def holding(self, what, seconds, until="$^"):
        """From the first thing that it holds back, for that long at most."""
        self.hold = hold = Hold(what, until, seconds)
        try:
            yield hold
        finally:
            hold.over.set()


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def pause(self, line):
        if (hold := self.server.hold) and re.search(hold.what, line):
            hold.wait()

    def relay(self):
        agent = self.headers.get("User-Agent", "python").partition("/")[0]
        line = f"{agent} {self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "watch=" not in self.path:
            self.pause(line)
        upstream = http.client.HTTPSConnection(self.server.upstream, context=self.server.trust)
        with closing(upstream), suppress(OSError, http.client.HTTPException):
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            hold = self.server.hold
            if hold and not hold.over.is_set() and re.search(hold.until, f"{line} {reply.status}"):
                hold.overtaken = True
                hold.over.set()
            self.send_response(reply.status)
            for name in ("Content-Type", "Content-Encoding"):
                if value := reply.getheader(name):
                    self.send_header(name, value)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            while chunk := reply.read1(1 << 16):
                self.pause(line)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *_): ...


@contextmanager
def proxied(kubeconfig, file):
    """Serves the embedded cluster of that kubeconfig, and writes one for itself to `file`."""
    config = json.loads(kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    with Proxy(kubeconfig.parent, cluster["server"].removeprefix("https://")) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        cluster["server"] = f"https://127.0.0.1:{proxy.server_port}"
        file.write_text(json.dumps(config))
        proxy.kubeconfig = file
        yield proxy
        proxy.shutdown()
