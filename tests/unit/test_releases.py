"""The control plane's sources, against a server on loopback with their layouts."""

import hashlib
import io
import json
import os
import platform
import tarfile
import zipfile
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import servers
from support import binaries

from pytest_k8s_sched import SchedError, connect
from pytest_k8s_sched._binaries import control_plane
from pytest_k8s_sched._binaries.control_plane import COMPONENTS, locate
from pytest_k8s_sched._binaries.releases import ETCD
from pytest_k8s_sched._cli import main
from pytest_k8s_sched._settings import Settings


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def tar(files, compression):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def releases(programs, architecture):
    files = {"/k8s/release/stable-1.37.txt": b"v1.37.1"}
    for name in COMPONENTS[1:]:
        path = f"/k8s/release/v1.37.1/bin/linux/{architecture}/{name}"
        files |= {path: programs[name], f"{path}.sha256": sha256(programs[name]).encode()}
    linux, darwin = f"etcd-{ETCD}-linux-{architecture}", f"etcd-{ETCD}-darwin-arm64"
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr(f"{darwin}/etcd", programs["etcd"])
    archives = {
        f"{linux}.tar.gz": tar({f"{linux}/etcdctl": b"", f"{linux}/etcd": programs["etcd"]}, "gz"),
        f"{darwin}.zip": zipped.getvalue(),
    }
    sums = "".join(f"{sha256(content)}  {name}\n" for name, content in archives.items())
    return files | {
        f"/etcd/{ETCD}/{n}": c for n, c in (archives | {"SHA256SUMS": sums.encode()}).items()
    }


def channel(programs):
    files = {f"bin/{name}": programs[name] for name in COMPONENTS[1:]}
    index = {"name": "kubernetes-server", "version": "1.34.3", "build": "0", "build_number": 0}
    paths = [{"_path": name, "path_type": "hardlink"} for name in files]
    files["info/index.json"] = json.dumps(index).encode()
    files["info/paths.json"] = json.dumps({"paths_version": 1, "paths": paths}).encode()
    name, package = "kubernetes-server-1.34.3-0.tar.bz2", tar(files, "bz2")
    listing = {"packages": {name: index | {"sha256": sha256(package), "subdir": "noarch"}}}
    return {
        f"/conda/noarch/{name}": package,
        "/conda/noarch/repodata.json": json.dumps(listing).encode(),
    }


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Its programs are scripts that run the real ones."""
    real = binaries()
    programs = {name: f'#!/bin/sh\nexec "{real / name}" "$@"\n'.encode() for name in COMPONENTS}
    files, asked = releases(programs, "arm64") | channel(programs), []

    def answer(request):
        asked.append(request.path)
        path = urlsplit(request.path).path  # a proxy gets the whole URL
        return (200, files[path]) if path in files else (404, b"")

    def machine(system, processor):
        monkeypatch.setattr(control_plane, "sys", SimpleNamespace(platform=system))
        monkeypatch.setattr(platform, "machine", lambda: processor)

    with servers.http(answer) as port:
        for source, folder in (("KUBERNETES", "k8s"), ("ETCD", "etcd"), ("CONDA", "conda")):
            url = f"http://me:hunter2@127.0.0.1:{port}/{folder}"
            monkeypatch.setenv(f"K8S_SCHED_{source}_MIRROR", url)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        machine("linux", "aarch64")
        yield SimpleNamespace(**locals())


def contents(folder):
    return {name: (folder / name).read_bytes() for name in COMPONENTS}


def test_a_control_plane_from_the_releases_runs_and_is_fetched_once(mirror, capsys):
    with connect(version="1.37") as cluster:
        assert cluster.namespace().pod("p").wait_running()
    mirror.asked.clear()

    assert contents(locate(Settings(version="1.37"))) == mirror.programs
    assert mirror.asked == []
    said = capsys.readouterr().err
    assert "downloading http://127.0.0.1" in said
    assert "/v1.37.1/bin/linux/arm64/kube-scheduler" in said
    assert "hunter2" not in said


def test_macos_takes_the_servers_from_conda_forge_and_etcd_from_its_release(mirror, capsys):
    mirror.machine("darwin", "arm64")

    assert contents(locate(Settings())) == mirror.programs
    assert mirror.asked[-1] == f"/etcd/{ETCD}/etcd-{ETCD}-darwin-arm64.zip"
    assert "hunter2" not in capsys.readouterr().err


def test_x86_takes_what_conda_forge_lacks_from_the_releases_through_a_proxy(mirror, monkeypatch):
    mirror.machine("linux", "x86_64")
    mirror.files |= releases(mirror.programs, "amd64")
    monkeypatch.setenv("K8S_SCHED_KUBERNETES_MIRROR", "http://127.0.0.1:1/k8s")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{mirror.port}")
    monkeypatch.setenv("no_proxy", "")

    assert contents(locate(Settings(version="v1.37.1"))) == mirror.programs
    assert mirror.asked[0].startswith("http://127.0.0.1:1/k8s/release/v1.37.1/bin/linux/amd64/")


@pytest.mark.parametrize("spoilt", ["/kube-scheduler", ".tar.gz"])
def test_a_download_that_differs_from_its_sum_installs_nothing(mirror, tmp_path, spoilt):
    mirror.files[next(path for path in mirror.files if path.endswith(spoilt))] += b"\0"

    with pytest.raises(SchedError, match=f"{spoilt} does not match its published SHA-256"):
        locate(Settings(version="1.37"))
    assert not list(tmp_path.rglob("kube-apiserver"))


def test_an_unknown_version_names_the_mirror_and_the_ways_out(mirror):
    with pytest.raises(
        SchedError, match=r"(?s)404.*stable-1.99.*KUBERNETES_MIRROR.*bin-dir"
    ) as error:
        locate(Settings(version="1.99"))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("damage", ["gone", "changed", "cut short"])
def test_a_damaged_cache_says_that_install_repairs_it(mirror, damage):
    folder = locate(settings := Settings(version="1.37"))
    os.utime(folder / "etcd", (0, 0))  # as a restored CI cache has it
    assert locate(settings) == folder

    if damage == "gone":
        (folder / "etcd").unlink()
    elif damage == "changed":
        (folder / "etcd").write_bytes(mirror.programs["etcd"].upper())
    else:
        (folder / "etcd").write_bytes((mirror.real / "etcd").read_bytes()[:100_000])

    with pytest.raises(SchedError, match=r"damaged \(bin/etcd\).*k8s-sched install --version 1.37"):
        locate(settings)
    assert main(["install", "--version", "1.37"]) == 0
    assert contents(locate(settings)) == mirror.programs


def test_a_cache_without_a_seal_is_installed_anew(mirror):
    folder = locate(settings := Settings(version="1.37"))
    (folder / "etcd").write_bytes(b"#!/bin/sh\n")
    (folder.parent / "k8s-sched-seal.json").unlink()

    assert contents(locate(settings)) == mirror.programs
