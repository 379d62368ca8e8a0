"""Finding and running kustomize and Helm, and reading the files that configure them."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from ..._binaries import conda
from ..._documents.sources import read_stream
from ..._errors import InputError, SchedError
from ..._objects import Obj
from ..._providers.process import guarded
from ..._settings import Settings

_PACKAGES = {"kustomize": ("kustomize", "5.8"), "helm": ("kubernetes-helm", "3.19")}
_SECONDS = 300


def as_typed(path: Path) -> Path:
    """The path as a user would type it."""
    real, here = path.resolve(), Path.cwd()
    return real.relative_to(here) if real.is_relative_to(here) else real


def fields_of(file: Path) -> Obj:
    """What a kustomization, Chart.yaml or Chart.lock says. Only its own tool reports errors in it."""
    with suppress(InputError, OSError), file.open("rb") as stream:
        documents = read_stream(stream, str(file))
        return next((each.data for each in documents if isinstance(each.data, dict)), {})
    return {}


@dataclass(frozen=True)
class Tools:
    """The programs, and a scratch folder that lasts as long as they are needed."""

    settings: Settings
    scratch: Path

    def locate(self, name: str) -> str:
        """The program from PATH, or else from conda-forge."""
        if found := shutil.which(name):
            return found
        package, version = _PACKAGES[name]
        specs, remedy = [f"{package} {version}.*"], f"Put {name} on PATH."
        return str(conda.install(f"{name}-{version}", specs, self.settings, remedy) / name)

    def folder(self) -> Path:
        """A new, empty folder."""
        return Path(mkdtemp(dir=self.scratch)).resolve()

    def run(self, name: str, *arguments: str | Path, about: Path) -> bytes:
        """What the program prints. If it fails, that is an error in the input at `about`."""
        from ..._binaries.download import shown

        # Helm gets no plugin, no cluster, and no repository but those that a chart names.
        environment = os.environ | {
            "HELM_PLUGINS": str(self.scratch / "plugins"),
            "HELM_REPOSITORY_CONFIG": str(self.scratch / "repositories.yaml"),
            "HELM_REPOSITORY_CACHE": str(self.scratch / "repositories"),
            "KUBECONFIG": str(self.scratch / "kubeconfig"),
            "GIT_TERMINAL_PROMPT": "0",
        }
        command, pipe = [self.locate(name), *arguments], subprocess.PIPE
        with guarded(command, stdout=pipe, stderr=pipe, env=environment) as process:
            try:
                output, complaints = process.communicate(timeout=_SECONDS)
            except subprocess.TimeoutExpired:
                raise SchedError(f"{about}: {name} took more than {_SECONDS} s") from None
        if process.returncode:
            lines = complaints.decode(errors="replace").splitlines()
            cause = " ".join(each.strip() for each in lines if each and not each.startswith("#"))
            raise InputError(f"{about}: {name} fails: {shown(cause.removeprefix('Error: '))}")
        return output
