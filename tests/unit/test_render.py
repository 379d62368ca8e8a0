"""Reading a repository, with the real kustomize and Helm."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml
from servers import http
from support import owner, pod_spec, script

from pytest_k8s_sched._documents.sources import read_stream
from pytest_k8s_sched._errors import InputError
from pytest_k8s_sched._rehearse.input.remarks import Gap, Note
from pytest_k8s_sched._rehearse.render.repository import Repository
from pytest_k8s_sched._rehearse.render.tools import Tools
from pytest_k8s_sched._settings import Settings

WEB, API = owner("Deployment", "web", 1), owner("Deployment", "api", 1)
TEMPLATE = yaml.safe_dump(owner("Deployment", "NAME", "COUNT"))
TEMPLATE = TEMPLATE.replace("NAME", "{{ .Release.Name }}-{{ .Chart.Name }}")
TEMPLATE = TEMPLATE.replace("COUNT", "{{ .Values.count }}")
OVERLAYS = {
    "deploy/base/kustomization.yaml": {"resources": ["all.yaml"]},
    "deploy/base/all.yaml": [API, WEB],
    "deploy/prod/kustomization.yaml": {
        "resources": ["../base"],
        "namespace": "prod",
        "namePrefix": "p-",
        "replicas": [{"name": "web", "count": 5}],
    },
}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        parts = content if isinstance(content, list) else [content]
        Path(name).write_text(content if isinstance(content, str) else yaml.safe_dump_all(parts))


def chart(folder, **fields):
    about = {"apiVersion": "v2", "name": Path(folder).name, "version": "1.0.0", **fields}
    return {
        f"{folder}/Chart.yaml": about,
        f"{folder}/values.yaml": {"count": 1},
        f"{folder}/templates/app.yaml": TEMPLATE,
    }


def inventory_of(path, *values):
    repository = Repository(Settings(), values=list(map(Path, values)))
    repository.read(Path(path))
    return repository.describe(repository.documents)


def sizes(inventory):
    return {"/".join(key[1:]): d.data["spec"]["replicas"] for key, d in inventory.manifests.items()}


def custom(version, kind, name, **spec):
    metadata = {"name": name, "namespace": "ops"}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def flux(name, path, **spec):
    spec |= {"path": path, "sourceRef": {"kind": "GitRepository", "name": "own"}}
    return custom("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, **spec)


def application(name, server="https://kubernetes.default.svc", **source):
    source = {"repoURL": "https://git.invalid/team/own.git"} | source
    target = {"server": server, "namespace": name}
    return custom("argoproj.io/v1alpha1", "Application", name, source=source, destination=target)


@pytest.mark.parametrize("path", [".", "deploy/prod", "deploy/prod/kustomization.yaml"])
def test_only_the_overlay_is_built_and_each_object_knows_its_source(path):
    write(OVERLAYS)

    inventory = inventory_of(path)

    assert sizes(inventory) == {"prod/p-api": 1, "prod/p-web": 5}
    source = inventory.sources["prod/deployment/p-web"]
    second = Path("deploy/base/all.yaml").read_text().splitlines().index("---") + 2
    assert (source.file, source.line) == ("deploy/base/all.yaml", second)
    assert not source.data["metadata"].get("annotations")


def test_overlays_of_several_environments_are_named():
    write(OVERLAYS | {"deploy/dev/kustomization.yaml": {"resources": ["../base"]}})

    with pytest.raises(InputError, match=r"Which one .*\n  deploy/dev\n  deploy/prod$"):
        inventory_of("deploy")


def test_a_tree_gives_all_its_parts_and_names_what_is_left_out():
    write(OVERLAYS | chart("shop") | chart("lib", type="library"))
    write(
        {
            "plain/db.yaml": owner("StatefulSet", "db", 3),
            "mkdocs.yml": {"site_name": "docs"},
            "tsconfig.json": '// strict\n{"strict": true,\n"files": []}',
            "deploy/prod/forgotten.yaml": owner("Deployment", "forgotten", 1),
            "broken/kustomization.yaml": {"resources": ["absent.yaml"]},
        }
    )

    inventory = inventory_of(".")

    assert sizes(inventory).keys() == {
        "prod/p-api",
        "prod/p-web",
        "default/db",
        "default/shop-shop",
    }
    assert inventory.untried == {Gap.NOT_INCLUDED: ["deploy/prod/forgotten.yaml"]}
    assert inventory.notes == {Note.NO_MANIFESTS: ["mkdocs.yml", "tsconfig.json"]}
    with pytest.raises(InputError, match=r"^broken: kustomize fails: .*absent\.yaml"):
        inventory.require_valid()


def test_no_plugin_runs(tmp_path):
    function = {"config.kubernetes.io/function": "exec: {path: ./plugin}"}
    generator = {"apiVersion": "a.test/v1", "kind": "G", "metadata": {"name": "g"}}
    generator["metadata"]["annotations"] = function
    write({"kustomization.yaml": {"generators": ["g.yaml"]}, "g.yaml": generator})
    script(tmp_path / "plugin", f"touch {tmp_path / 'ran'}")

    with pytest.raises(InputError, match="plugins disabled"):
        inventory_of(".")
    assert not Path("ran").exists()


def test_a_chart_takes_values_and_points_at_its_template():
    write(chart("shop") | {"a,b.yaml": {"count": 2}, "more.yaml": {"count": 7}})

    inventory = inventory_of("shop", "a,b.yaml", "more.yaml")

    assert sizes(inventory) == {"default/shop-shop": 7}
    assert inventory.sources["default/deployment/shop-shop"].file == "shop/templates/app.yaml"


def test_helms_output_in_a_pipe_points_at_the_template(tmp_path):
    write(chart("shop"))
    output = Tools(Settings(), tmp_path).run("helm", "template", "shop", about=Path())

    piped = read_stream(io.BytesIO(output + f"---\n{yaml.safe_dump(API)}".encode()), "<stdin>")

    assert [each.file for each in piped] == ["shop/templates/app.yaml", "<stdin>"]


@pytest.fixture
def served():
    """A server on loopback with a chart repository and a manifest. It notes what it is asked for."""
    files, asked = {"/web.yaml": yaml.safe_dump(WEB).encode()}, []

    def answer(request):
        asked.append(request.path)
        return 200, files[request.path]

    with http(answer) as port:
        url, entries = f"http://127.0.0.1:{port}", []
        for version in ("1.0.0", "1.1.0"):
            write(chart("cache", version=version))
            with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
                archive.add("cache")
            files[name := f"/cache-{version}.tgz"] = packed.getvalue()
            entries.append({"name": "cache", "version": version, "urls": [url + name]})
        shutil.rmtree("cache")
        index = {"apiVersion": "v1", "entries": {"cache": entries}}
        files["/index.yaml"] = yaml.safe_dump(index).encode()
        yield url, asked


def test_dependencies_are_fetched_as_locked_and_the_chart_stays_as_it_is(served, monkeypatch):
    url, asked = served
    remote = {"name": "cache", "version": "^1", "repository": url}
    local = {"name": "side", "version": "1.0.0", "repository": "file://../side"}
    write(chart("all/shop", dependencies=[remote, local]) | chart("all/side"))
    write({"all/shop/Chart.lock": {"dependencies": [remote | {"version": "1.0.0"}, local]}})
    write({"own.yaml": {"repositories": [{"name": "unrelated", "url": f"{url}/unrelated"}]}})
    monkeypatch.setenv("HELM_REPOSITORY_CONFIG", "own.yaml")
    before = set(Path().rglob("*"))

    found = sizes(inventory_of("all"))

    assert found.keys() == {"default/shop-shop", "default/shop-cache", "default/shop-side"}
    assert set(asked) == {"/index.yaml", "/cache-1.0.0.tgz"}
    assert set(Path().rglob("*")) == before


def test_a_kustomization_gets_the_remote_file_and_the_chart_that_it_names(served):
    url, _ = served
    pulled = {"name": "cache", "repo": url, "version": "1.1.0", "releaseName": "my"}
    write({"app/kustomization.yaml": {"resources": [f"{url}/web.yaml"], "helmCharts": [pulled]}})

    assert sizes(inventory_of("app")).keys() == {"default/web", "default/my-cache"}


def test_flux_is_followed_with_its_namespace_patches_and_variables():
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"COUNT": "4"}}
    settings["metadata"] = {"name": "settings", "namespace": "ops"}
    sources = [{"kind": "ConfigMap", "name": "settings"}, {"kind": "Secret", "name": "hidden"}]
    patch = {"target": {"name": "api"}, "patch": "- {op: add, path: /spec/replicas, value: 3}"}
    pinned = pod_spec(node_selector={"host": "${HOST}"})
    write(
        {
            "clusters/prod/all.yaml": [
                flux("self", "./clusters/prod"),
                flux("apps", "./apps", targetNamespace="shop", patches=[patch]),
                flux("sized", "./sized", postBuild={"substituteFrom": sources}),
                flux("foreign", "./elsewhere"),
                custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", "grafana"),
                settings,
            ],
            "apps/api.yaml": API,
            "apps/web/kustomization.yaml": {"resources": ["../../shared/web.yaml"]},
            "shared/web.yaml": WEB,
            "sized/all.yaml": [
                owner("Deployment", "counted", "${COUNT}"),
                owner("Deployment", "usual", "${OTHER:=2}"),
                owner("Deployment", "pinned", 1, pods=pinned),
            ],
        }
    )

    for inventory in map(inventory_of, ("clusters/prod", ".")):
        wanted = {"shop/api": 3, "shop/web": 1, "default/counted": 4, "default/usual": 2}
        assert sizes(inventory) == wanted
        assert inventory.untried == {
            Gap.NOT_RENDERED: ("ops/kustomization/foreign", "ops/helmrelease/grafana"),
            Gap.UNKNOWN_VARIABLES: ("default/deployment/pinned",),
        }
        assert not inventory.findings


def test_argo_cd_is_followed_within_its_repository_and_cluster():
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "remote", "add", "origin", "git@git.invalid:fork/own"], check=True)
    parameters = [{"name": "count", "value": "6"}]
    applications = [
        application("one", path="shop", helm={"valueFiles": ["big.yaml"]}),
        application("two", path="shop", helm={"parameters": parameters, "releaseName": "x"}),
        application("three", path="deploy/base", kustomize={"nameSuffix": "-3"}),
        application("four", path="plain"),
        application("foreign", path="plain", repoURL="https://git.invalid/team/other"),
        application("remote", chart="shop"),
        application("far", "https://far.invalid", path="plain"),
    ]
    write(OVERLAYS | chart("shop") | {"shop/big.yaml": {"count": 9}, "apps/all.yaml": applications})
    write({"plain/web.yaml": WEB, "plain/below/api.yaml": API})

    inventory = inventory_of("apps")

    assert sizes(inventory) == {
        "one/one-shop": 9,
        "two/x-shop": 6,
        "three/api-3": 1,
        "three/web-3": 1,
        "four/web": 1,
    }
    left = [name.rpartition("/")[2] for name in inventory.untried[Gap.NOT_RENDERED]]
    assert left == ["foreign", "remote", "far"]
