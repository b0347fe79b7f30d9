"""Calls to git that work without an identity, a terminal or a useful PATH."""

import getpass
import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nextbatch.errors import RecordError

# A hook that calls nextbatch inherits these, and they would aim git at the hook's repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
_SETTINGS = (
    "core.autocrlf=false",
    "core.fsync=added,reference",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "commit.gpgSign=false",
    "tag.gpgSign=false",
    "gc.auto=0",
)
_TIMEOUT = 300


@dataclass(frozen=True)
class Git:
    """`Git(root)("log", ...)` returns what git printed, or raises `RecordError`."""

    root: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, *args: str | Path) -> str:
        return self.raw(*args).decode(errors="replace").strip()

    def raw(self, *args: str | Path) -> bytes:
        program = shutil.which("git") or shutil.which("git", path=os.defpath)
        if program is None:
            raise RecordError("git is not installed. nextbatch keeps a campaign's record in it.")
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        try:
            done = subprocess.run(
                [program, *settings, "--literal-pathspecs", *args],
                cwd=self.root,
                env=inherited | quiet | dict(self.variables),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired as error:
            raise RecordError(f"git {args[0]} gave no answer in {_TIMEOUT} seconds.") from error
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise RecordError(f"git {args[0]} failed: {said}")
        return done.stdout

    def ask(self, *args: str | Path) -> str | None:
        """For questions that git answers by failing."""
        try:
            return self(*args)
        except RecordError:
            return None

    def paths(self, command: str, *args: str | Path) -> list[str]:
        return [os.fsdecode(path) for path in self.raw(command, "-z", *args).split(b"\0") if path]

    def edited(self, *paths: str, untracked: bool = False) -> list[str]:
        """What differs from HEAD. `git diff` would say too, but may lock and rewrite the index."""
        others = f"--untracked-files={'all' if untracked else 'no'}"
        return [line[3:] for line in self.paths("status", "--no-renames", others, "--", *paths)]

    def commit_of(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def on_branch(self) -> bool:
        return self.ask("symbolic-ref", "--quiet", "HEAD") is not None

    def holds(self, commit: str, within: str = "HEAD") -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, within) is not None

    def clear_locks(self, *patterns: str) -> None:
        """A git that was killed leaves its lock files. One that lives removes them in moments."""
        if stale := [path for pattern in patterns for path in self.root.glob(f".git/{pattern}")]:
            time.sleep(1)
            for path in stale:
                path.unlink(missing_ok=True)

    def who(self) -> str:
        return self.ask("config", "user.name") or _login()

    def signed(self) -> "Git":
        """With an author: git's own if it has one, else the login name."""
        name, email = self.who(), self.ask("config", "user.email") or f"{_login()}@localhost"
        author = {
            key: os.environ.get(key) or value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email}.items()
        }
        return Git(self.root, {**self.variables, **author})


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
