"""Prefect flows: one iteration, its schedule, a simulation study."""
