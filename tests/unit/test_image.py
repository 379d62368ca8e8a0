"""The download of the descheduler and of cluster-autoscaler, against a real registry server on loopback."""

import base64
import hashlib
import io
import json
import os
import platform
import shutil
import socket
import subprocess
import tarfile
from dataclasses import replace

import pytest
import requests
import servers
from support import read_until, script, started

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._binaries import autoscaler
from pytest_k8s_sched._binaries.descheduler import locate, source, version_of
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


def test_cluster_autoscaler_comes_by_the_same_way(registry):
    pytest.importorskip("grpc")
    registry.push(layer({"cluster-autoscaler": PROGRAM}))
    image = f"{registry.host}/descheduler"

    assert autoscaler.locate(Settings(autoscaler_image=f"{image}:v1")).read_bytes() == PROGRAM
    with pytest.raises(SchedError, match=r"no cluster-autoscaler.*v1.34.5.*--sched-autoscaler"):
        autoscaler.locate(Settings(autoscaler_image=image))


def test_a_layer_that_differs_from_its_digest_is_refused(registry):
    registry.push(content := layer({"bin/descheduler": PROGRAM}))
    (stored,) = registry.storage.glob(f"**/blobs/**/{digest_of(content)[7:]}/data")
    stored.write_bytes(content[:4] + b"evil" + content[8:])  # still a valid archive

    with pytest.raises(SchedError, match="does not match its digest"):
        locate(Settings(descheduler_image=f"{registry.host}/descheduler:v1"))
    assert not list(registry.storage.glob("cache/**/descheduler"))


@pytest.mark.parametrize(("scheme", "store"), [("Basic", "auths"), ("Bearer", "credHelpers")])
def test_a_mirror_may_want_dockers_login_and_give_no_digest(
    registry, tmp_path, monkeypatch, scheme, store
):
    registry.push(layer({"bin/descheduler": PROGRAM}))
    script(tmp_path / "descheduler", "echo on PATH")
    script(tmp_path / "docker-credential-x", """echo '{"Username": "me", "Secret": "hunter2"}'""")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    login = base64.b64encode(b"me:hunter2").decode()

    def mirror(request):
        given = request.headers.get("Authorization")
        if request.path == "/token?service=mirror&scope=repository%3Adescheduler%3Apull":
            return (200, b'{"token": "t"}') if given == f"Basic {login}" else (401, b"")
        if given != {"Basic": f"Basic {login}", "Bearer": "Bearer t"}[scheme]:
            asks = (
                f'realm="http://{host}/token",service="mirror",scope="repository:descheduler:pull"'
            )
            return 401, b"", {"WWW-Authenticate": f"{scheme} {asks}"}
        accept = {"Accept": request.headers["Accept"]}
        return 200, requests.get(f"http://{registry.host}{request.path}", headers=accept).content

    with servers.http(mirror) as port:
        host = f"127.0.0.1:{port}"
        with pytest.raises(SchedError, match=f"docker login {host}"):
            locate(Settings(descheduler_image=f"{host}/descheduler:v1"))
        entry = {"auths": {"auth": login}, "credHelpers": "x"}[store]
        (tmp_path / "config.json").write_text(json.dumps({store: {host: entry}}))
        program = locate(Settings(descheduler_image=f"{host}/descheduler:v1", repeat=2))

    assert program.read_bytes() == PROGRAM


def test_the_version_is_read_from_the_program_and_chooses_the_source(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    says = (
        "echo 'Descheduler version {{Major: Minor: GitVersion:{} GitBranch: GoVersion:go1.23.3}}'"
    )
    program = script(tmp_path / "descheduler", says.format("v20250211-v0.32.2"))
    chart = script(tmp_path / "chart", says.format("v20250211-descheduler-helm-chart-0.33.0-2-g1"))
    plain = script(tmp_path / "plain", says.format(""))
    other = Settings(descheduler_version="0.35")

    assert [version_of(p, Settings()) for p in (program, chart, plain)] == [(32, 2), (33, 0), None]
    assert version_of(plain, other) == (35, 1)
    assert source(Settings(descheduler_version="v0.32")) == program
    assert source(other) == "registry.k8s.io/descheduler/descheduler:v0.35.1"
    assert source(replace(other, descheduler_image="localhost:1/d")) == "localhost:1/d:v0.35.1"
    with pytest.raises(SchedError, match=r"version is 0.35, and .*descheduler is v0.32.2"):
        locate(replace(other, descheduler=program))
    with pytest.raises(SchedError, match=r"0\.30 or later"):
        source(Settings(descheduler_version="1.34"))


def test_a_missing_tag_names_the_remedies(registry):
    with pytest.raises(SchedError, match=r"answers 404.*on PATH.*--sched-descheduler"):
        locate(Settings(descheduler_image=f"{registry.host}/descheduler:absent"))
