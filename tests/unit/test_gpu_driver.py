import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from e2e.scheduling import gpu_driver


@pytest.mark.parametrize(
    ("path", "cause"),
    [("missing", "answers 404"), ("huge", "larger than 1 MiB"), ("silent", "timed out")],
)
def test_a_bad_address_gets_a_clear_error(monkeypatch, tmp_path, path, cause):
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if path == "silent":
                done.wait()
                return
            self.send_response(404 if path == "missing" else 200)
            self.end_headers()
            self.wfile.write(b"#" * (gpu_driver.MAX_BYTES + 1) * (path == "huge"))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv(
            gpu_driver.VARIABLE, f"http://127.0.0.1:{server.server_port}/?key=secret"
        )
        with pytest.raises(ValueError, match=f"{gpu_driver.VARIABLE}.*{cause}") as caught:
            gpu_driver.manifest(tmp_path, seconds=0.1 if path == "silent" else 30)
        done.set()
    assert "secret" not in str(caught.value)
