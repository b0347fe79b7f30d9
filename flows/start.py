"""A new campaign, made whole or not at all."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from nextbatch import lab
from nextbatch.errors import NextbatchError
from nextbatch.lab import Folder, Receipt
from nextbatch.lab.reference import within_reference
from nextbatch.record import create
from nextbatch.record.git import Git
from nextbatch.spec import Spec, parse_spec
from nextbatch.tasks.ingest import read_spec
from nextbatch.tasks.request import IterationRequest


def start(
    folder: Folder,
    params: str,
    results: Path | pd.DataFrame | None = None,
    references: Path | None = None,
    **options: Any,
) -> Receipt | None:
    """Everything is checked in a scratch folder first, so a refusal leaves nothing behind.

    `params` is the text of params.yaml, and `references` the folder of any files that it names.
    """
    spec, receipt = parse_spec(params), None
    with TemporaryDirectory(prefix="nextbatch-") as scratch:
        draft = Folder(Path(scratch) / "campaign")
        draft.reference.mkdir(parents=True)
        draft.params.write_bytes(params.encode())
        draft.request.write_bytes(IterationRequest().text().encode())
        _gather(spec, references or folder.root, draft)
        if isinstance(results, pd.DataFrame):
            results.to_csv(Path(scratch) / "results.csv", index=False, lineterminator="\n")
            results = Path(scratch) / "results.csv"
        spec = read_spec(draft)
        if results is not None:
            receipt = lab.add(draft, spec, results, who=Git(draft.root).who(), **options)
        files = {
            path.relative_to(draft.root).as_posix(): path.read_bytes()
            for path in draft.root.rglob("*")
            if path.is_file()
        }
    create.create(folder, spec.name or folder.root.name, files)
    return receipt


def _gather(spec: Spec, source: Path, draft: Folder) -> None:
    described = [v.descriptors for v in spec.variables.values() if isinstance(v.descriptors, str)]
    for name in filter(None, [*described, *spec.model.related.values(), spec.batch.candidates]):
        if (relative := within_reference(name)) is None:
            raise NextbatchError(
                f'Put "{name}" beside the params file, and name it without a folder.'
            )
        for path in (source / name, Folder(source).reference / relative):
            if path.is_file():
                (draft.reference / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, draft.reference / relative)
