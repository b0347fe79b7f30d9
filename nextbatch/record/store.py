"""The stages' outputs in DVC's cache and remote."""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from ruamel.yaml import YAML

from nextbatch.errors import RecordError
from nextbatch.lab.folder import Folder


def read_stages(text: str | Path) -> dict[str, dict[str, Any]]:
    """The stages of dvc.yaml or dvc.lock, in their order."""
    return dict(YAML(typ="safe").load(text)["stages"])


def outputs(lock: str | Path) -> dict[str, str]:
    """Each output's path and MD5, as dvc.lock records them."""
    return {
        out["path"]: out["md5"] for stage in read_stages(lock).values() for out in stage["outs"]
    }


def md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def cached(folder: Folder, digests: dict[str, str]) -> dict[str, Path]:
    """Where the cache keeps each output, whether it is there or not."""
    objects = _cache(folder) / "files" / "md5"
    return {path: objects / digest[:2] / digest[2:] for path, digest in digests.items()}


def save(folder: Folder, draft: Folder) -> None:
    """Put a draft's outputs in the campaign's cache, and write the draft's dvc.lock."""
    with _dvc(draft, {"no_scm": True}, cache={"dir": str(_cache(folder)), "type": "copy"}) as dvc:
        dvc.commit(force=True, relink=False)


def restore(folder: Folder, into: Folder) -> list[str]:
    """Copy the outputs that `into`'s dvc.lock names. Returns those missing or damaged."""
    digests, missing = outputs(into.lock), []
    into.derived.mkdir(parents=True, exist_ok=True)
    for path, source in cached(folder, digests).items():
        if Path(path).parent != Path(Folder.derived):
            raise RecordError(f"dvc.lock names {path}, which is no output of nextbatch.")
        (into.root / path).unlink(missing_ok=True)
        if source.is_file() and md5(source.read_bytes()) == digests[path]:
            shutil.copyfile(source, into.root / path)
        else:
            missing.append(path)
    return missing


def changed(folder: Folder) -> list[str]:
    """The outputs in `folder` that are not the ones its dvc.lock names."""
    digests = outputs(folder.lock)
    return [path for path in digests if md5((folder.root / path).read_bytes()) != digests[path]]


def keep(folder: Folder, source: Folder) -> None:
    """Fill gaps in the cache with those of `source`'s outputs that are as recorded."""
    wrong = changed(source)
    for path, target in cached(folder, outputs(source.lock)).items():
        if path not in wrong and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(source.root / path, target.with_suffix(".tmp"))).replace(target)


def remote(folder: Folder) -> str | None:
    """The address of the campaign's default remote. Without one, DVC is not even imported."""
    if not any(b"remote" in path.read_bytes() for path in folder.root.glob(".dvc/config*")):
        return None
    config = _config(folder)
    url = config["remote"].get(config["core"].get("remote", "").lower(), {}).get("url")
    return str(url) if url else None


def transfer(folder: Folder, direction: Literal["push", "pull"], digests: Iterable[str]) -> None:
    """Objects, to or from today's remote. `dvc push --rev` would use the remote of that day."""
    from dvc_data.hashfile.hash_info import HashInfo

    with _dvc(folder) as dvc:
        failed = getattr(dvc.cloud, direction)([HashInfo("md5", d) for d in digests]).failed
    if failed:
        raise RecordError(f"DVC could not {direction} {len(failed)} of the files.")


def _config(folder: Folder) -> Any:
    from dvc.config import Config, ConfigError

    try:
        return Config(str(folder.dvc_config.parent))
    except ConfigError as error:
        raise RecordError(f"{Folder.dvc_config} cannot be read: {error}") from error


def _cache(folder: Folder) -> Path:
    return Path(_config(folder)["cache"].get("dir") or folder.dvc_config.with_name("cache"))


@contextmanager
def _dvc(folder: Folder, core: dict[str, Any] | None = None, **config: Any) -> Iterator[Any]:
    """DVC's index of hashes is made anew each time, so a killed process cannot leave it stale."""
    from dvc.repo import Repo

    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    folder.dvc_config.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(ignore_cleanup_errors=True) as index, chdir(folder.root):
        config["core"] = {"site_cache_dir": index, **(core or {})}
        try:
            with Repo(str(folder.root), config=config) as dvc:
                yield dvc
        except Exception as error:  # each kind of remote raises its own library's errors
            raise RecordError(f"DVC failed: {error.__cause__ or error}") from error
