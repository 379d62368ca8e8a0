"""Reading kubeconfigs by kubectl's rules, and writing private ones."""

import os
from io import BytesIO
from pathlib import Path
from typing import Any

import orjson

from .._documents.sources import read_stream
from .._errors import InputError
from .._objects import Obj, some
from .secrecy import Secret

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SECTIONS = ("context", "cluster", "user")


def single(name: str, cluster: Obj, user: Obj) -> Obj:
    """A kubeconfig with one context."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
    }


def write(path: Path, name: str, cluster: Obj, user: Obj) -> Path:
    """Write a kubeconfig with one context, which only its owner can read."""
    config = single(name, cluster, user)
    write_private(path, orjson.dumps(config, default=str, option=orjson.OPT_INDENT_2))
    return path


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read."""
    with open(path, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as stream:
        stream.write(content)


def _secret(value: Any) -> Any:
    """The same data, with each text hidden from tracebacks."""
    if isinstance(value, dict):
        return {key: _secret(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_secret, value))
    return Secret(value) if isinstance(value, str) else value


def _entry(path: Path, section: str, named: Obj) -> Obj:
    """A context, cluster or user, with its relative paths made absolute."""
    folder, entry = path.absolute().parent, dict(named.get(section) or {})
    entry |= {key: str(folder / entry[key]) for key in _PATH_KEYS if entry.get(key)}
    if "/" in (entry.get("exec") or {}).get("command", ""):
        entry["exec"] = entry["exec"] | {"command": str(folder / entry["exec"]["command"])}
    return entry


def _read(path: Path) -> Obj:
    """The file's current context, and its entries by section and name."""
    try:
        first = next(read_stream(BytesIO(path.read_bytes()), str(path)), None)
        data = _secret(first.data) if first else {}
        if data.get("kind") not in (None, "", "Config"):
            raise InputError(f"{path}: not a kubeconfig, but a {data['kind']}")
        config: Obj = {"current": data.get("current-context")}
        for section in _SECTIONS:
            config[section] = entries = {}
            for named in data.get(f"{section}s") or ():
                if (name := str(named.get("name") or "")) in entries:
                    raise InputError(f"{path}: has two {section}s named {name!r}")
                entries[name] = _entry(path, section, named)
    except OSError as error:
        raise InputError(f"{path}: not a usable kubeconfig: {error.strerror}") from None
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError):
        raise InputError(f"{path}: not a kubeconfig with clusters and contexts") from None
    return config


def _location(source: Path | None) -> str:
    return str(source or os.environ.get("KUBECONFIG") or Path.home() / ".kube" / "config")


def _existing(source: Path | None) -> list[Path]:
    if source and source.exists():
        return [source]
    paths = (Path(part).expanduser() for part in _location(source).split(os.pathsep) if part)
    return list(filter(os.path.exists, paths))


def files(source: Path | None) -> list[Path]:
    """The kubeconfig's own files, and the keys, certificates and tokens that they name."""
    found = _existing(source)
    for config in [_read(path) for path in found if path.is_file()]:
        entries = (*config["cluster"].values(), *config["user"].values())
        found += [Path(entry[key]) for entry in entries for key in _PATH_KEYS if entry.get(key)]
    return list(filter(os.path.exists, found))


def chosen(source: Path | None, context: str | None = None) -> tuple[str, Obj, Obj]:
    """A context's name, cluster and user. Of several files, the first to define a thing wins."""
    location = _location(source)
    if not (configs := [_read(path) for path in _existing(source)]):
        raise InputError(f"{location}: no such kubeconfig")

    def entry(section: str, name: object) -> Obj:
        known = {n: each for config in reversed(configs) for n, each in config[section].items()}
        if name and (found := known.get(str(name))) is not None:
            return found  # type: ignore[no-any-return]
        problem = f"no {section} {str(name)!r}" if name else f"no current {section}"
        raise InputError(f"{location} has {problem}. It has: {some(sorted(known), 10) or 'none'}")

    name = context or next((each["current"] for each in configs if each["current"]), None)
    names = entry("context", name)
    cluster = entry("cluster", names.get("cluster"))
    if not cluster.get("server") or not isinstance(cluster["server"], str):
        raise InputError(f"{location}: the cluster {names['cluster']} has no server")
    return str(name), cluster, entry("user", names["user"]) if names.get("user") else {}


def cluster_of(path: Path) -> Obj:
    """The cluster entry of the kubeconfig's current context."""
    return chosen(path)[1]


def extract(source: Path | None, context: str | None, target: Path) -> str:
    """Copy one context to `target`, so that nothing can reach another. Returns its label."""
    name, cluster, user = chosen(source, context)
    write(target, name, cluster, user)
    return f"{name} ({cluster['server']})"
