"""The package versions that an iteration ran on, as a file that pip can install from."""

import hashlib
import platform
import re
from functools import cache
from importlib import metadata, resources

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from nextbatch.lab.folder import Folder

MAIN = ("python", "nextbatch", "torch", "gpytorch", "botorch", "numpy", "scipy", "pandas")
_COMPUTING = ("spec", "lab", "model", "design", "search", "advice", "report", "tasks")
_NOT_FOR_PIP = ("python", "nextbatch", "machine")


@cache
def current() -> dict[str, str]:
    """Python, the machine, nextbatch and every package that nextbatch needs, however remotely."""
    found: dict[str, str] = {}
    waiting, seen = [("nextbatch", "")], set()
    while waiting:
        name, extra = waiting.pop()
        if (name, extra) in seen:
            continue
        seen.add((name, extra))
        try:
            fields = metadata.metadata(name)
        except metadata.PackageNotFoundError:
            continue
        found[name] = fields["Version"].partition("+")[0]
        # Most lines belong to extras that nobody asked for, and parsing them all is slow.
        lines = [
            text for text in fields.get_all("Requires-Dist", []) if extra or "extra" not in text
        ]
        for need in map(Requirement, lines):
            if need.marker is None or need.marker.evaluate({"extra": extra}):
                waiting += [(canonicalize_name(need.name), part) for part in ("", *need.extras)]
    from torch.backends.cpu import get_cpu_capability

    own = {
        "python": platform.python_version(),
        "machine": f"{platform.system()}-{platform.machine()}-{get_cpu_capability()}".replace(
            " ", ""
        ),
        "nextbatch": f"{found.pop('nextbatch')}+{_source_digest()}",
    }
    return own | dict(sorted(found.items()))


def to_text(versions: dict[str, str]) -> str:
    return "".join(f"{'# ' * (name in _NOT_FOR_PIP)}{name}=={v}\n" for name, v in versions.items())


def read(folder: Folder) -> dict[str, str]:
    return dict(re.findall(r"([\w.-]+)==(\S+)", folder.environment.read_text(encoding="utf-8")))


def requirements(versions: dict[str, str]) -> tuple[str, ...]:
    """Without nextbatch itself: no registry has it, so its name there would be a stranger's."""
    return tuple(f"{name}=={v}" for name, v in versions.items() if name not in _NOT_FOR_PIP)


def differences(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [
        f"{name} {before.get(name, 'absent')} -> {after.get(name, 'absent')}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def _source_digest() -> str:
    """Tells apart two installs from different commits that bear one version number."""
    digest = hashlib.sha256()
    for package in _COMPUTING:
        files = resources.files(f"nextbatch.{package}").iterdir()
        for file in sorted((file for file in files if file.is_file()), key=lambda file: file.name):
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:8]
