"""The columns that packages hand to each other, beside the spec's own names.

The **table** has one row for each run and age: `run_id`, every variable as made (floats, or text
for a category) and every measured outcome (NaN where blank). The columns that start with an
underscore are optional; no name in a spec starts with one.
"""

RUN_ID = "run_id"
MADE = "_made"
"""False for a recipe that could not be made. Such a row has no results."""
SOURCE = "_source"
"""The name of the related campaign that a row comes from; empty for this campaign's own."""

WHY = "why"
"""Why a run is in a batch: initial, exploit, explore, repeat, control or own."""
CHANCE_BEST = "chance_to_beat_best"
CHANCE_LIMITS = "chance_within_limits"
DISTANCE = "distance_from_data"
"""From a recipe to the nearest run, as a share of the variables' ranges."""
BEYOND = "beyond_data"
"""True where a prediction is an extrapolation."""
SCORE = "acquisition_score"
DROPPED = "dropped_because"

RESERVED = (RUN_ID, WHY, CHANCE_BEST, CHANCE_LIMITS, DISTANCE, BEYOND, SCORE, DROPPED)
PREDICTED = ("mean", "sd", "low", "high")
"""A prediction is `<outcome>_mean` and so on, with a 95% interval for a new measurement."""


def bound(outcome: str) -> str:
    """-1 where the true result is below the value given, 1 where above, else 0."""
    return f"_bound_{outcome}"


def noise(outcome: str) -> str:
    """The known standard deviation of the result; NaN where it is to be learned."""
    return f"_noise_{outcome}"


def count(outcome: str) -> str:
    """How many specimens the result is the mean of; NaN where unknown."""
    return f"_count_{outcome}"


def spread(outcome: str) -> str:
    """The standard deviation between those specimens; NaN where unknown."""
    return f"_spread_{outcome}"
