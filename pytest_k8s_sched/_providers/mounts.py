"""Showing one program a file or folder at a path that is built into it, as a container would."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from .._errors import InputError

# Takes a scratch folder, then source, target and the target's last existing folder, up to "--".
_SCRIPT = """
set -e; scratch=$1 home=$PWD; shift
mount -t tmpfs none "$scratch"
while [ "$1" != -- ]; do
    if [ ! -e "$2" ]; then
        cd "$(mktemp -d -p "$scratch")"; mkdir lower upper work; mount --rbind "$3" lower
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work "$3"
        mkdir -p "$(dirname "$2")"; if [ -d "$1" ]; then mkdir "$2"; else : >"$2"; fi
    fi
    mount --bind "$1" "$2"; shift 3
done
shift; cd "$home"; exec "$@"
"""


def mounted(
    command: Sequence[str],
    mounts: Mapping[str, Path],
    scratch: Path,
    skip: Callable[[str], NoReturn],
) -> list[str]:
    """The command, inside a private mount namespace. The machine's own files stay as they are."""
    if not (unshare := shutil.which("unshare")):
        skip("mounts= needs Linux and its unshare command")
    triples: list[object] = []
    for name, source in mounts.items():
        target = Path(name)
        base = next(folder for folder in (target, *target.parents) if folder.exists())
        if not target.is_absolute() or base == Path("/") or not Path(source).exists():
            raise InputError(
                f"mounts takes an absolute path below an existing folder, such as /etc, and a file "
                f"or folder to show there, not {name!r}: {str(source)!r}"
            )
        triples += [Path(source).absolute(), target, base]
    scratch.mkdir(exist_ok=True)
    private = [unshare, "--map-root-user", "--mount", "sh", "-c", _SCRIPT, "sh"]
    return [*private, str(scratch), *map(str, triples), "--", *command]
