"""One iteration as a Prefect flow: the stages of dvc.yaml on a draft, then one commit."""

import re
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from nextbatch import lab
from nextbatch.audit.summary import Summary, markdown
from nextbatch.flows import server
from nextbatch.lab import Batch, Folder
from nextbatch.record import create, environment, history, store, transaction
from nextbatch.tasks import stages
from nextbatch.tasks.ingest import read_spec
from nextbatch.tasks.request import IterationRequest, digests
from nextbatch.tasks.stored import Stored

_RECORDED = (
    Folder.params,
    Folder.reference,
    Folder.dvc_config,
    Folder.request,
    Folder.batches,
    Folder.environment,
    Folder.lock,
)
_SECRET = re.compile(r"(password|passphrase|secret\w*|token|key|connection_string)\s*=|://\S+:\S+@")


def iterate(
    folder: Folder,
    request: IterationRequest,
    say: Callable[[str], None],
    note: Callable[[str], None],
) -> None:
    """Compute and record the iteration. The caller holds the campaign's lock."""

    @flow(
        name="nextbatch-iteration",
        flow_run_name=f"{history.identity(folder).name} {request.iteration}",
        persist_result=False,
    )
    def iteration() -> None:
        with transaction.drafting(folder) as draft:
            _prepare(folder, draft, request)
            for name, description in stages.listed(draft).items():
                say(description)
                _stage.with_options(name=name)(name, draft.root)
            say("Record the iteration")
            batch = _issue(folder.root, draft.root)
            create_markdown_artifact(markdown(Stored(draft).spec, batch), "batch")

    with server.connected(note, meanwhile=_load_libraries):
        iteration()


def _load_libraries() -> None:
    for name in stages.NAMES:
        import_module(f"nextbatch.tasks.{name}")


def _prepare(folder: Folder, draft: Folder, request: IterationRequest) -> None:
    """The draft gets copies of the user's files, so that an edit made meanwhile is next week's."""
    shutil.copyfile(folder.params, draft.params)
    draft.reference.mkdir(exist_ok=True)
    if folder.reference.is_dir():
        litter = shutil.ignore_patterns(*create.LITTER)
        shutil.copytree(folder.reference, draft.reference, ignore=litter, dirs_exist_ok=True)
    (draft.reference / ".gitkeep").touch()
    request = request.model_copy(update={"inputs": digests(draft, read_spec(draft))})
    draft.request.write_bytes(request.text().encode())


@task(cache_policy=NO_CACHE, persist_result=False)
def _stage(name: str, draft: Path) -> None:
    stages.run_stage(name, Folder(draft))


@task(name="commit", cache_policy=NO_CACHE, persist_result=False)
def _issue(root: Path, aside: Path) -> Batch:
    folder, draft = Folder(root), Folder(aside)
    stored, versions = Stored(draft), environment.current()
    summary = Summary.from_stages(stored)
    batch = Batch(
        iteration=stored.request.iteration,
        issued=datetime.now(UTC).isoformat(timespec="seconds"),
        by=history.repository(folder).who(),
        runs=stored.proposal.batch.dicts(),
        note=stored.proposal.note,
        summary=summary.model_dump(mode="json"),
        versions={name: versions[name] for name in environment.MAIN},
    )
    lab.write_batch(draft, batch)
    draft.environment.write_bytes(environment.to_text(versions).encode())
    store.save(folder, draft)
    # A clone needs the DVC remote's address, but a password beside it must stay on this machine.
    if folder.dvc_config.exists() and not _SECRET.search(folder.dvc_config.read_text("utf-8")):
        shutil.copyfile(folder.dvc_config, draft.dvc_config)
    transaction.commit(
        folder, draft, _RECORDED, summary.headline(batch), history.tag(batch.iteration)
    )
    return batch
