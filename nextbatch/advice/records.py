"""The answers, as records. Figures are in the lab's units, and every interval is 95%."""

from typing import Any, Literal

from nextbatch.spec import Finding, Record, Setting

Recipe = dict[str, Setting]


class Estimate(Record):
    mean: float
    low: float
    high: float


class Best(Record):
    """The feasible recipe with the best result for one goal."""

    outcome: str
    value: float
    """The mean over the recipe's runs."""
    recipe: Recipe
    run_ids: tuple[str, ...]
    low: float | None = None
    high: float | None = None
    """The interval of `value`, where the repeatability is known."""
    confirmed: bool
    """Whether it has been repeated, and the repeats bear out the best of its results."""
    meets_target: bool | None
    summary: str


class Optimum(Record):
    """The feasible recipe that the model expects most of."""

    recipe: Recipe
    predicted: dict[str, Estimate]
    """Each outcome's true value, without the noise of one measurement."""
    chance_within_limits: float | None
    """None where no limit is on an outcome."""
    beyond_data: bool
    tentative: bool = False
    """Whether the runs are too few to show that the model can predict."""
    run_ids: tuple[str, ...]
    """The runs of this very recipe."""
    confirmed: bool
    summary: str


class Bound(Record):
    """A search bound that the optimum presses against."""

    name: str
    side: Literal["min", "max"]
    value: float
    bare: bool = True
    """False where zero, the variable's physical `limits` or a constraint explains it."""
    summary: str
    action: str = ""


class Cost(Record):
    """What lifting one constraint alone would gain. Never negative; exactly 0 when it is slack."""

    name: str
    rule: str
    kind: str
    binding: bool
    cost: float
    low: float
    high: float
    lifted: bool = True
    """False for what defines a recipe, such as a mixture's total: it has no cost to give."""
    limit: float | None = None
    step_to: float | None = None
    step_gain: Estimate | None = None
    """The gain from moving the rule's number from `limit` to `step_to`."""
    optimum: Optimum | None = None
    """The optimum without this constraint, where that is another one."""
    beyond_data: bool = False
    separate: bool | None = None
    """Whether its cost is the same whatever becomes of the others. None if that cannot be said."""
    summary: str


class Limits(Record):
    """The optimum, and what holds it back."""

    outcome: str
    unit: str
    """Of the costs. A gain in a blend of goals is given as its worth in the first."""
    optimum: Optimum
    bounds: tuple[Bound, ...]
    doubtful_bounds: tuple[str, ...] = ()
    """Variables that are at a bare bound too, but whose effect there is not yet clear."""
    constraints: tuple[Cost, ...]
    sum_of_costs: float
    together: Estimate | None
    """The gain from lifting every constraint at once; None with fewer than two to lift."""
    together_beyond_data: bool = False
    movable: Estimate | None = None
    """The gain from lifting all but the physical ones, where that is another question."""
    summary: str


class SweepPoint(Record):
    value: float
    """The limit."""
    feasible: bool
    """Where no recipe meets the rules, the other figures are missing."""
    best: Estimate | None = None
    """The outcome at the optimum."""
    gain: Estimate | None = None
    """Over today's optimum: higher is better, whatever the goal."""
    recipe: Recipe | None = None
    beyond_data: bool = False
    runs_near: int
    """Runs in which the limited quantity is nearer to this value than to the next."""


class Sweep(Record):
    """The optimum as one limit moves."""

    name: str
    quantity: str
    """What is limited, as the rule writes it."""
    side: str
    """A limit from above is "max", one from below "min", and a fixed value "equal"."""
    current: float
    outcome: str
    unit: str
    points: tuple[SweepPoint, ...]
    """By rising value."""
    plateau: float | None
    """The value past which loosening gains nothing; None if the gain goes on."""
    false_plateau: bool
    """Whether the data there are so few that the model may only be returning to its mean."""
    summary: str


class StopCheck(Record):
    rule: str
    """Its key in the `stop` section."""
    configured: bool
    fires: bool
    summary: str


class Progress(Record):
    """Where the campaign stood at one iteration."""

    runs: int
    """Measured, failed or pending."""
    spent: float | None
    results: int
    best_measured: dict[str, float]
    best_predicted: dict[str, float]
    chance_of_gain: float | None
    """The largest probability that one more run truly beats the best so far: by the one goal's
    `smallest_difference`, or else by a hundredth of the results' spread."""
    expected_gain: float | None
    """The largest expected improvement from one more run, in the first goal's units."""
    front: tuple[dict[str, float], ...]
    """The goals of the feasible recipes that no other beats on all."""


class Stop(Record):
    rules: list[str]
    """The configured rules that fire and are not overridden. Any ends the proposals."""
    advised: bool
    """Whether any rule fires, configured or not."""
    checks: tuple[StopCheck, ...]
    runs_left: int | None
    """What the budget still allows; None without one, or when it is overridden."""
    summary: str


class Advice(Record):
    """What one iteration has to tell a manager."""

    best_measured: tuple[Best, ...]
    limits: Limits | None
    """None when there is no model to trust; `no_optimum` then says why."""
    no_optimum: str = ""
    sweeps: tuple[Sweep, ...]
    stop: Stop
    history: tuple[Progress, ...]
    """Oldest first, ending with this iteration."""
    findings: tuple[Finding, ...]

    @property
    def best_predicted(self) -> Optimum | None:
        return self.limits.optimum if self.limits else None

    def metrics(self) -> dict[str, float]:
        now = self.history[-1]
        figures = {
            **{f"best_measured_{name}": value for name, value in now.best_measured.items()},
            **{f"best_predicted_{name}": value for name, value in now.best_predicted.items()},
            **{f"cost_{c.name}": c.cost for c in (self.limits.constraints if self.limits else ())},
            "chance_of_gain": now.chance_of_gain,
            "expected_gain": now.expected_gain,
            "runs": now.runs,
            "spent": now.spent,
        }
        safe = {
            "".join(c if c.isalnum() else "_" for c in name)[:250]: value
            for name, value in figures.items()
        }
        return {name: float(value) for name, value in safe.items() if value is not None}

    def summary(self) -> dict[str, Any]:
        """What is kept with a batch, and handed back to `advise` as history."""
        optimum = self.limits.optimum.summary if self.limits else self.no_optimum
        return {
            "sentences": [optimum, self.stop.summary],
            "stop": self.stop.rules,
            "progress": self.history[-1].model_dump(mode="json"),
        }


class Spend(Record):
    """Across the seeds. None where that campaign never arrived."""

    median: float | None
    ninetieth: float | None
    worst: float | None


class Arm(Record):
    """One way to run the campaign, replayed on every seed."""

    name: str
    strategy: str
    """An acquisition function, or "random"."""
    encoding: str
    batch_size: int
    trials: tuple[int | None, ...]
    """For each seed, the new runs made until a batch met the target; None if none did."""
    never_arrived: int
    runs: Spend
    cost: Spend | None
    days: Spend | None
    saved: Estimate | None
    """Mean runs saved over random search on the same seeds; a campaign that never arrived counts
    as the runs it spent."""
    summary: str


class Simulation(Record):
    source: Literal["pool", "function", "posterior"]
    target: str
    """In words, such as "strength >= 61.2 MPa"."""
    share: float
    """Of the space that meets the target."""
    seeds: int
    start: int
    """New runs in the starting sample, which count as trials; 0 from the campaign's own results."""
    max_runs: int
    """After the start."""
    reached_at_start: int
    """Seeds on which no strategy was tested."""
    currency: str
    arms: tuple[Arm, ...]
    findings: tuple[Finding, ...]
    summary: str

    def metrics(self) -> dict[str, float]:
        return {
            f"{arm.name} {key}": value
            for arm in self.arms
            for key, value in (*arm.runs, ("never_arrived", arm.never_arrived))
            if value is not None
        }
