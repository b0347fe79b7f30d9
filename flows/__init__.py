"""Prefect flows: one iteration, its schedule, a simulation study."""

import os

# Prefect reads this on import. Its logs still reach its server, where a flow run shows them.
os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
