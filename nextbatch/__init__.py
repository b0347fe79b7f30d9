"""nextbatch plans a materials lab's next batch of experiments, and keeps the record of why."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nextbatch.api import fit, suggest
    from nextbatch.campaign import Campaign
    from nextbatch.errors import NextbatchError
    from nextbatch.spec import Spec

__all__ = ["Campaign", "NextbatchError", "Spec", "fit", "suggest"]

# Prefect, MLflow and DVC each report usage unless told otherwise before they are imported.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SKIP_PIP_REQUIREMENTS_CHECK": "true",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}.items():
    os.environ.setdefault(_name, _value)

_HOMES = {"Campaign": "campaign", "NextbatchError": "errors", "Spec": "spec"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `nextbatch --help` does not wait for pandas or torch."""
    if name not in __all__:
        raise AttributeError(f"module 'nextbatch' has no attribute {name!r}")
    return getattr(import_module(f"nextbatch.{_HOMES.get(name, 'api')}"), name)
