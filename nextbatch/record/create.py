"""A new campaign's folder: a git and DVC repository of its own."""

import uuid
from collections.abc import Mapping
from importlib import resources

from nextbatch.errors import RecordError
from nextbatch.lab.folder import Folder
from nextbatch.record.git import Git
from nextbatch.record.history import Identity

LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", "~$*", ".~lock.*")
"""What desktops and spreadsheets leave beside a user's files."""

_IGNORED = (
    f"/{Folder.scratch}/",
    f"/{Folder.derived}/",
    f"/{Folder.inbox}/*",
    f"/{Folder.mlruns}/*",
    "/report*.html",
    f"/{Folder.sheets}/",
    f"/{Folder.simulation}",
    "!.gitkeep",
    *LITTER,
)

FILES = {
    Folder.stages: resources.files("nextbatch.record").joinpath("stages.yaml").read_text("utf-8"),
    Folder.dvc_config: "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    ".dvcignore": "".join(f"{pattern}\n" for pattern in LITTER),
    ".gitignore": "".join(f"{pattern}\n" for pattern in _IGNORED),
    ".gitattributes": (
        "# Hashes are of bytes, so git must leave line endings alone.\n"
        "/data/** -text\n"
        "/dvc.lock -text\n"
        f"/{Folder.ledger} merge=union\n"
    ),
    f"{Folder.inbox}/.gitkeep": "",
    f"{Folder.mlruns}/.gitkeep": "",
    f"{Folder.reference}/.gitkeep": "",
    Folder.ledger: "",
}


def create(folder: Folder, name: str, files: Mapping[str, bytes]) -> None:
    """Write the standard files and `files`, and commit those alone. Nothing is overwritten."""
    identity = Identity(id=uuid.uuid4().hex, name=name).model_dump_json(indent=2)
    standard = FILES | {Folder.identity: f"{identity}\n"}
    files = {path: text.encode() for path, text in standard.items()} | dict(files)
    if folder.identity.exists():
        raise RecordError(f"{folder.root} holds a campaign already.")
    there = [path for path in files if (folder.root / path).exists()]
    if clash := [path for path in there if (folder.root / path).read_bytes() != files[path]]:
        raise RecordError(f"{folder.root} has its own {', '.join(clash)}. Name a new folder.")
    folder.root.mkdir(parents=True, exist_ok=True)
    git = Git(folder.root)
    git("init", "--quiet")
    for path, content in files.items():
        (folder.root / path).parent.mkdir(parents=True, exist_ok=True)
        (folder.root / path).write_bytes(content)
    git("add", "--force", "--", *files)
    git.signed()("commit", "--quiet", "--message", "Start the campaign", "--", *files)
