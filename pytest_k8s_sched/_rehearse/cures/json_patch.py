"""Edits to plain data, as the operations of a JSON Patch."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ..._explain.proposals import APPEND, POLICY, SCHEDULER, Edit, Path
from ..._objects import Obj
from ..._providers.scheduler_config import DEFAULT_PROFILE

# For each kind of configuration, the field that names a profile, and its default.
PROFILE_NAMES = {POLICY: ("name", ""), SCHEDULER: ("schedulerName", DEFAULT_PROFILE)}


class Unpatchable(Exception):
    """A proposal cannot be tried: it is advice, or what it would change is not in the input."""


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def change(data: Any, path: Path, value: Any) -> Obj | None:
    """Make one change in place. Returns its operation, or None if it is so already."""
    for depth, step in enumerate(path):
        if isinstance(data, list):
            present = step != APPEND
            if present and not (isinstance(step, int) and step < len(data)):
                raise Unpatchable
        elif isinstance(data, dict):
            present = data.get(step) is not None
        else:
            raise Unpatchable
        here, rest = _pointer(path[: depth + 1]), path[depth + 1 :]
        if present and rest:
            data = data[step]
            continue
        if value is None:
            if not present:
                return None
            del data[step]
            return {"op": "remove", "path": here}
        for later in reversed(rest):
            if isinstance(later, int):
                raise Unpatchable
            value = [value] if later == APPEND else {later: value}
        if step == APPEND:
            data.append(deepcopy(value))
        elif present and data[step] == value:
            return None
        else:
            data[step] = deepcopy(value)
        return {"op": "replace" if present else "add", "path": here, "value": value}
    raise Unpatchable


def in_profile(config: Obj, edit: Edit) -> Iterator[Edit]:
    """From a plugin and its arguments to their places in a scheduler's configuration or a policy.

    The caller must make each edit before it takes the next.
    """
    plugin, *path = edit.path
    key, default = PROFILE_NAMES[edit.target.kind]
    if not config.get("profiles"):
        yield replace(edit, path=("profiles", APPEND), value={key: edit.target.name})
    names = [each.get(key) or default for each in config["profiles"]]
    if edit.target.name not in names:
        raise Unpatchable
    index = names.index(edit.target.name)
    profile, root = config["profiles"][index], ("profiles", index)
    plugins = [each["name"] for each in profile.get("pluginConfig") or ()]
    if plugin not in plugins:
        entry = {"name": plugin}
        change(entry, ("args", *path), edit.value)
        yield replace(edit, path=(*root, "pluginConfig", APPEND), value=entry)
    elif path:
        yield replace(edit, path=(*root, "pluginConfig", plugins.index(plugin), "args", *path))
    else:  # the plugin is dropped
        yield replace(edit, path=(*root, "pluginConfig", plugins.index(plugin)))
        for point, lists in profile["plugins"].items():
            if plugin in (on := lists.get("enabled") or []):
                yield replace(edit, path=(*root, "plugins", point, "enabled", on.index(plugin)))
