"""The `schedule` section."""

from nextbatch.spec.base import Section


class ScheduleSettings(Section):
    """When `serve` runs an iteration, and whom it tells."""

    cron: str = "0 6 * * 1"
    """Minute, hour, day, month and weekday. The default is Mondays at six."""
    timezone: str = "UTC"
    """Such as Europe/Berlin."""
    notify: str | None = None
    """A Prefect notification block, as type/name, that announces batches, stops and failures."""
