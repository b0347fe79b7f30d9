"""The `schedule` section."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import field_validator

from nextbatch.errors import did_you_mean
from nextbatch.spec.base import Section


class ScheduleSettings(Section):
    """When `serve` runs an iteration, and whom it tells."""

    cron: str = "0 6 * * 1"
    """Minute, hour, day, month and weekday. The default is Mondays at six."""
    timezone: str = "UTC"
    """Such as Europe/Berlin."""
    notify: str | None = None
    """A Prefect notification block, as type/name, that announces batches, stops and failures."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            hint = did_you_mean(name, sorted(available_timezones()))
            raise ValueError(f'unknown time zone "{name}". {hint}') from None
        return name
