"""The spec as flat names and values, for `diff` and for MLflow's parameters."""

from typing import Any

from nextbatch.record import store
from nextbatch.spec import Spec


def settings(spec: Spec) -> dict[str, Any]:
    """What params.yaml says, and the defaults that bear on a decision."""
    whole = spec.model_dump(mode="json", include={"seed", "model", "batch"}, exclude_none=True)
    flat: dict[str, Any] = {}
    for section, part in (spec.to_dict() | whole).items():
        named = part.items() if isinstance(part, dict) else [(None, part)]
        flat |= {f"{section}.{key}" if key else section: _brief(value) for key, value in named}
    return flat


def _brief(value: Any) -> Any:
    """A variable or an outcome on one line; a table of descriptors as its digest."""
    if not isinstance(value, dict):
        return value
    return ", ".join(
        f"{key}: {store.md5(str(part).encode())[:8] if key == 'descriptors' else part}"
        for key, part in value.items()
    )
