"""Reading kubeconfigs through the official client, and writing private ones."""

import os
from pathlib import Path
from typing import Any

import orjson

from .._errors import InputError
from .._objects import Obj, some

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


def write(path: Path, name: str, cluster: Obj, user: Obj) -> Path:
    """A kubeconfig with one context, which only its owner can read."""
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
    }
    write_private(path, orjson.dumps(config, default=str, option=orjson.OPT_INDENT_2))
    return path


def write_private(path: Path, content: bytes) -> None:
    with open(path, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as stream:
        stream.write(content)


def cluster_of(path: Path) -> Obj:
    """The `cluster` entry of a kubeconfig that `write` made."""
    return orjson.loads(path.read_bytes())["clusters"][0]["cluster"]  # type: ignore[no-any-return]


def extract(source: Path | None, context: str | None, target: Path) -> str:
    """Copy one context to `target`, so that nothing can reach another. Returns its label."""
    import yaml
    from kubernetes.config import ConfigException, kube_config

    location = str(source or os.environ.get("KUBECONFIG") or "~/.kube/config")
    try:
        config = kube_config.KubeConfigMerger(location).config
        if config is None:
            raise InputError(f"{location}: no such kubeconfig")
        names = [each["name"] for each in config["contexts"]]
        name = context or config.safe_get("current-context")
        if name not in names:
            problem = f"has no context {name!r}" if name else "has no current context"
            raise InputError(f"{location} {problem}. It has: {some(names, 10) or 'none'}")
        chosen = config["contexts"].get_with_name(name)["context"]
        cluster = _entry(config, "cluster", chosen["cluster"])
        user = _entry(config, "user", chosen["user"]) if chosen.safe_get("user") else {}
        server = cluster["server"]
    except yaml.MarkedYAMLError as error:
        # Its own text would quote the line, which may hold a token.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{location}:{line}: not valid YAML: {error.problem}") from None
    except (ConfigException, OSError, yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{location}: not a usable kubeconfig: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{location}: not a kubeconfig with clusters and contexts") from None
    write(target, name, cluster, user)
    return f"{name} ({server})"


def _entry(config: Any, section: str, name: str) -> Obj:
    """A cluster or user, with its relative paths made absolute."""
    node = config[f"{section}s"].get_with_name(name)
    folder = Path(node.path).absolute().parent
    entry = dict(node.value.get(section) or {})
    entry |= {key: str(folder / entry[key]) for key in _PATH_KEYS if entry.get(key)}
    if "/" in (entry.get("exec") or {}).get("command", ""):
        entry["exec"] = entry["exec"] | {"command": str(folder / entry["exec"]["command"])}
    return entry


def client(path: Path) -> Any:
    """The official ApiClient. The files that it unpacks go beside the kubeconfig."""
    from kubernetes.client import ApiClient, Configuration
    from kubernetes.config import ConfigException, kube_config

    configuration = Configuration()
    # Its cache of unpacked files outlives the folders that they are in.
    kube_config._temp_files.clear()
    try:
        kube_config.load_kube_config(
            str(path),
            client_configuration=configuration,
            persist_config=False,
            temp_file_path=str(path.parent),
        )
    except (ConfigException, ValueError) as error:
        raise InputError(f"The kubeconfig cannot be loaded: {error}") from None
    if configuration.host.startswith("https://127.0.0.1:"):
        configuration.proxy = None
    configuration.connection_pool_maxsize = 32
    return ApiClient(configuration)
