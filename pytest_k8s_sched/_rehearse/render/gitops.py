"""Following Flux's Kustomizations and Argo CD's Applications to folders of the same repository."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import orjson

from ..._documents.helm import is_chart
from ..._documents.sources import KUSTOMIZATIONS, Document, read_file, walk
from ..._errors import InputError
from ..._objects import Obj, dig, name_of, namespace_of
from ..findings import label_of
from ..input.catalog import group_kind
from . import charts, kustomize, variables
from .tools import Tools, as_typed

_FLUX, _ARGO = ("kustomize.toolkit.fluxcd.io", "Kustomization"), ("argoproj.io", "Application")
# The fields of theirs that a kustomization has too.
_SHARED = ("namePrefix", "nameSuffix", "patches", "components")
_ARGO_ONLY = ("namespace", "replicas", "commonLabels", "commonAnnotations")
_OWN_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")


def is_manifest(data: object) -> bool:
    """Whether a document of a repository is meant for a cluster, even if it is not valid."""
    if not isinstance(data, dict) or str(data.get("apiVersion")).startswith("skaffold/"):
        return False
    return len(data.keys() & {"apiVersion", "kind", "metadata"}) > 1


def holds_manifests(file: Path) -> bool:
    """Whether any document of the file is meant for a cluster."""
    return any(is_manifest(each.data) for each in read_file(file))


def _name_in(url: object) -> str:
    return re.split("[/:]", str(url).rstrip("/").removesuffix(".git"))[-1].lower()


def _is_object(document: Document) -> bool:
    obj = document.data
    return isinstance(dig(obj, "kind"), str) and isinstance(dig(obj, "metadata", "name"), str)


def _is_pointer(document: Document) -> bool:
    return _is_object(document) and group_kind(document.data) in (_FLUX, _ARGO)


@dataclass
class Rendering:
    """What one folder or file comes to, with all that its Flux and Argo CD objects point to."""

    tools: Tools
    start: Path
    documents: list[Document] = field(default_factory=list)
    reached: set[Path] = field(default_factory=set)  # the files and folders that it is made of
    followed: list[str] = field(default_factory=list)  # by label_of
    errors: list[InputError] = field(default_factory=list)
    _cluster: object = None  # the destination of the first Application

    def _objects(self) -> list[Obj]:
        return [each.data for each in self.documents if _is_object(each)]

    def _local(self, path: object, url: object) -> Path | None:
        """The folder at that path of the repository at `url`, if that is the one on the disk."""
        start, here = self.start.resolve(), Path.cwd()
        above = [start, *start.parents]
        tops = [each for each in above if (each / ".git").exists()][:1]
        remotes: set[str] = set()
        with suppress(OSError, IndexError):
            config = (tops[0] / ".git" / "config").read_text(errors="replace")
            remotes = set(map(_name_in, re.findall(r"^\s*url\s*=\s*(\S+)", config, re.M)))
        if not isinstance(path, str) or (url and remotes and _name_in(url) not in remotes):
            return None
        for top in tops or [start, *(each for each in above if each.is_relative_to(here))]:
            folder = Path(os.path.realpath(top / path.lstrip("/")))
            # Every repository has a top, so that path alone says nothing.
            is_ours = folder != top or (url and remotes)
            if folder.is_dir() and folder.is_relative_to(top) and is_ours:
                return as_typed(folder)
        return None

    def _flux_resources(self, folder: Path) -> Iterator[Path]:
        """Where there is no kustomization, Flux makes one of all that it finds."""
        if kustomize.kustomization_in(folder) is not None:
            yield folder
            return
        files = [each for each in walk(folder) if each.is_file() and each.suffix != ".json"]
        built = {each.parent for each in files if each.name in KUSTOMIZATIONS}
        yield from sorted(each for each in built if built.isdisjoint(each.parents))
        yield from (f for f in files if built.isdisjoint(f.parents) and holds_manifests(f))

    def _flux(self, obj: Obj) -> list[Document] | None:
        spec, source = obj["spec"], dig(obj, "spec", "sourceRef")
        if dig(source, "kind") != "GitRepository" or spec.get("kubeConfig"):
            return None
        named = (o for o in self._objects() if name_of(o) == source.get("name"))
        url = next((dig(o, "spec", "url") for o in named if o["kind"] == "GitRepository"), None)
        if not (folder := self._local(spec.get("path") or ".", url)):
            return None
        if not (resources := list(self._flux_resources(folder))):
            return []
        fields = {key: spec.get(key) for key in _SHARED}
        fields["namespace"] = spec.get("targetNamespace")
        components = (folder / str(each) for each in spec.get("components") or ())
        self.reached |= kustomize.included(*resources, *components)
        return kustomize.build(self.tools, folder, fields, resources, any_file=True)

    def _argo_chart(
        self, app: Obj, chart: Path, helm: Obj, namespace: str
    ) -> list[Document] | None:
        files = [chart / str(each) for each in helm.get("valueFiles") or ()]
        if helm.get("ignoreMissingValueFiles"):
            files = list(filter(Path.is_file, files))
        if helm.get("fileParameters") or not all(map(Path.is_file, files)):
            return None
        self.reached |= {*(each.resolve() for each in files), *charts.local_dependencies(chart)}
        if inline := helm.get("valuesObject") or helm.get("values"):
            files.append(self.tools.folder() / "values.yaml")
            text = inline.encode() if isinstance(inline, str) else orjson.dumps(inline)
            files[-1].write_bytes(text)
        flags = []
        for each in helm.get("parameters") or ():
            value = re.sub(r"(?<!\\),", r"\\,", str(each.get("value", "")))
            flag = "--set-string" if each.get("forceString") else "--set"
            flags.append(f"{flag}={each['name']}={value}")
        name = str(helm.get("releaseName") or name_of(app))
        return charts.template(self.tools, chart, namespace, files, name, flags)

    def _argo_source(self, app: Obj, source: Obj, namespace: str) -> list[Document] | None:
        folder = self._local(source.get("path"), source.get("repoURL"))
        plain = source.get("directory")
        if not folder or "plugin" in source or {*(plain or ())} & {"include", "exclude"}:
            return None
        self.reached |= kustomize.included(folder)
        if is_chart(folder):
            return self._argo_chart(app, folder, source.get("helm") or {}, namespace)
        if kustomize.kustomization_in(folder) is not None:
            fields = {key: dig(source, "kustomize", key) for key in (*_SHARED, *_ARGO_ONLY)}
            return kustomize.build(self.tools, folder, fields)
        if any(folder.glob("*.jsonnet")):
            return None
        files = [each for each in walk(folder) if dig(plain, "recurse") or each.parent == folder]
        self.reached |= {each.resolve() for each in files}
        found = (each for file in files if file.is_file() for each in read_file(file))
        return [replace(each, release=str(folder)) for each in found if is_manifest(each.data)]

    def _argo(self, obj: Obj) -> list[Document] | None:
        """One twin is one cluster, so Applications for another are not followed."""
        spec, target = obj["spec"], dig(obj, "spec", "destination") or {}
        cluster = target.get("name") or target.get("server")
        cluster = _OWN_CLUSTER if cluster in _OWN_CLUSTER else cluster
        if self._cluster not in (None, cluster):
            return None
        namespace, documents = str(target.get("namespace") or "default"), []
        for source in spec.get("sources") or [spec["source"]]:
            if (found := self._argo_source(obj, source, namespace)) is None:
                return None
            documents += found
        for each in filter(_is_object, documents):
            each.data["metadata"]["namespace"] = namespace_of(each.data) or namespace
            each.argo = True
        self._cluster = cluster
        return documents

    def _target_of(self, document: Document) -> list[Document] | None:
        """None for what cannot be followed, which is then named as not rendered."""
        obj = document.data
        try:
            return self._flux(obj) if obj["kind"] == _FLUX[1] else self._argo(obj)
        except InputError as error:
            self.errors.append(error)
        except (AttributeError, KeyError, TypeError):
            self.errors.append(document.error(f"{obj['kind']}: its spec has not the right shape"))
        return None

    def follow(self) -> None:
        """Replace each Kustomization and Application by what it deploys, where that is on the disk."""
        builds: dict[tuple[str, str], tuple[Obj, list[Document] | None]] = {}
        pointers = set()
        for document in filter(_is_pointer, self.documents):  # the list grows meanwhile
            if (key := (label_of(document.data), document.origin)) not in builds:
                builds[key] = document.data, self._target_of(document)
                self.documents += builds[key][1] or ()
            if builds[key][1] is not None:
                pointers.add(id(document))
        for (label, _), (obj, built) in builds.items():
            if built is not None:
                variables.substitute(obj, built, self._objects())
                self.followed.append(label)
        if self.followed:  # Flux's own folder, for one, points to itself
            rest = (each for each in self.documents if id(each) not in pointers)
            unique = {(d.origin, label_of(d.data) if _is_object(d) else id(d)): d for d in rest}
            self.documents = list(unique.values())
