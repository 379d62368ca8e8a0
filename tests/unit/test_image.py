"""The descheduler's download, against a real registry server on loopback."""

import hashlib
import io
import json
import platform
import shutil
import socket
import subprocess
import tarfile

import pytest
import requests
from support import read_until, started

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._binaries.descheduler import locate
from pytest_k8s_sched._settings import Settings

PROGRAM = b"#!/bin/sh\necho from the image\n"
DOCKER = "application/vnd.docker."


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def layer(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Registry:
    def __init__(self, host, storage):
        self.host, self.storage, self.base = host, storage, f"http://{host}/v2/descheduler"

    def blob(self, kind, content):
        place = requests.post(f"{self.base}/blobs/uploads/").headers["Location"]
        requests.put(place, params={"digest": digest_of(content)}, data=content).raise_for_status()
        return {"mediaType": DOCKER + kind, "size": len(content), "digest": digest_of(content)}

    def manifest(self, kind, body, tag=None):
        content = json.dumps({"schemaVersion": 2, "mediaType": DOCKER + kind, **body}).encode()
        url = f"{self.base}/manifests/{tag or digest_of(content)}"
        requests.put(url, content, headers={"Content-Type": DOCKER + kind}).raise_for_status()
        return {"mediaType": DOCKER + kind, "size": len(content), "digest": digest_of(content)}

    def push(self, ours):
        own = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
        builds = []
        for architecture, content in (("s390x", layer({"bin/descheduler": b"wrong"})), (own, ours)):
            layers = [
                self.blob("image.rootfs.diff.tar.gzip", c) for c in (content, layer({"etc/x": b""}))
            ]
            body = {"config": self.blob("container.image.v1+json", b"{}"), "layers": layers}
            entry = self.manifest("distribution.manifest.v2+json", body)
            builds.append(entry | {"platform": {"os": "linux", "architecture": architecture}})
        return self.manifest("distribution.manifest.list.v2+json", {"manifests": builds}, "v1")


@pytest.fixture
def registry(tmp_path, monkeypatch):
    if not (server := shutil.which("docker-registry")):
        pytest.skip("needs a registry server: install the package docker-registry")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    config = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(tmp_path)}}}
    config |= {
        "http": {"addr": host},
        "log": {"accesslog": {"disabled": True}, "formatter": "json"},
    }
    (tmp_path / "config.yml").write_text(json.dumps(config))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with started(server, "serve", tmp_path / "config.yml") as process:
        read_until(process, "listening on")
        yield Registry(host, tmp_path)


@pytest.mark.parametrize("pinned", [False, True])
def test_the_program_is_taken_from_its_image_once(registry, pinned, capsys):
    index = registry.push(layer({"./bin/descheduler": PROGRAM}))
    image = f"{registry.host}/descheduler" + (f"@{index['digest']}" if pinned else ":v1")

    program = locate(Settings(descheduler_image=image))
    shutil.rmtree(registry.storage / "docker")

    assert subprocess.check_output([program]) == b"from the image\n"
    assert "downloading" in capsys.readouterr().err
    assert locate(Settings(descheduler_image=image, repeat=2)) == program  # as in a later run


def test_a_layer_that_differs_from_its_digest_is_refused(registry):
    registry.push(content := layer({"bin/descheduler": PROGRAM}))
    (stored,) = registry.storage.glob(f"**/blobs/**/{digest_of(content)[7:]}/data")
    stored.write_bytes(content[:4] + b"evil" + content[8:])  # still a valid archive

    with pytest.raises(SchedError, match="does not match its digest"):
        locate(Settings(descheduler_image=f"{registry.host}/descheduler:v1"))
    assert not list(registry.storage.glob("cache/**/descheduler"))


def test_a_missing_tag_names_the_remedies(registry):
    with pytest.raises(SchedError, match=r"answers 404.*on PATH.*--sched-descheduler"):
        locate(Settings(descheduler_image=f"{registry.host}/descheduler:absent"))
