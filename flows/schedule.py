"""`run` on the schedule in params.yaml, as a Prefect deployment."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from prefect import flow, get_run_logger, serve
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.client.orchestration import get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import PrefectException
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from nextbatch.audit.summary import markdown
from nextbatch.errors import RecordError, SpecError
from nextbatch.flows import server
from nextbatch.flows.run import Wishes, run
from nextbatch.lab import Folder, read_batches
from nextbatch.record import history
from nextbatch.spec import load_spec
from nextbatch.tasks.ingest import read_spec


@flow(name="nextbatch-run", persist_result=False)
def scheduled(root: str, notify: str | None = None) -> None:
    """`notify` comes from the deployment, so that even a broken params.yaml is announced."""
    folder, log = Folder(Path(root)), get_run_logger()
    try:
        result = run(folder, Wishes(), log.info)
    except Exception as error:
        _announce(notify, f"{folder.root.name}: the scheduled run failed", str(error))
        raise
    log.info(result.message)
    for note in result.notes:
        log.warning(note)
    if result.recorded:
        event = "proposals have stopped" if result.stopped else f"batch {result.iteration} is ready"
        body = markdown(read_spec(folder), read_batches(folder)[-1])
        _announce(notify, f"{history.identity(folder).name}: {event}", body)


def serve_campaign(folder: Folder, port: int, say: Callable[[str], None]) -> None:
    """Until interrupted. Each campaign is a deployment of its own, so many can share a server."""
    schedule, identity = load_spec(folder.params).schedule, history.identity(folder)
    try:
        cron = Cron(schedule.cron, timezone=schedule.timezone)
    except ValueError:
        raise SpecError(
            f'params.yaml, schedule.cron: cannot read "{schedule.cron}". Give the minute, hour, '
            'day, month and weekday, such as "0 6 * * 1" for Mondays at six.'
        ) from None
    deployment = RunnerDeployment.from_flow(
        scheduled,
        name=f"{''.join(c if c.isalnum() else '-' for c in identity.name)}-{identity.id[:8]}",
        schedule=cron,
        parameters={"root": str(folder.root), "notify": schedule.notify},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    with ExitStack() as stack:
        if server.configured_url() is None:
            local = server.start(port, home=folder.scratch / "prefect")
            stack.callback(local.stop)
            stack.enter_context(server.using(local))
        address = str(server.configured_url()).removesuffix("/api")
        with get_client(sync_client=True) as client:
            if client.api_healthcheck() is not None:
                raise RecordError(f"The Prefect server at {address} does not answer.")
        try:
            _block(schedule.notify)
        except SpecError as error:
            say(f"{error} Create it at {address}/blocks; until then nobody is told of anything.")
        say(
            f'Running on "{schedule.cron}" ({schedule.timezone}); watch at {address}. Ctrl+C stops.'
        )
        serve(deployment, limit=1, print_starting_message=False)


def _block(name: str | None) -> NotificationBlock | None:
    try:
        block = Block.load(name) if name else None
    except (ValueError, PrefectException):
        block = None
    if name and not isinstance(block, NotificationBlock):
        raise SpecError(f'Prefect has no notification block "{name}".')
    return block if isinstance(block, NotificationBlock) else None


def _announce(name: str | None, subject: str, body: str) -> None:
    try:
        if block := _block(name):
            block.notify(f"{subject}\n\n{body}", subject)  # type: ignore[unused-coroutine]
    except Exception as error:  # a batch is recorded whether or not the message arrives
        get_run_logger().warning(f"The announcement failed: {error}")
