"""The whole of params.yaml, with its expressions checked against its names."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from nextbatch.errors import SpecError, did_you_mean
from nextbatch.spec import columns
from nextbatch.spec.base import Section
from nextbatch.spec.batch import BatchSettings
from nextbatch.spec.expression import Node, parse
from nextbatch.spec.lab import LabSettings
from nextbatch.spec.model import ModelSettings
from nextbatch.spec.outcomes import Constraint, Outcome
from nextbatch.spec.schedule import ScheduleSettings
from nextbatch.spec.stop import StopSettings
from nextbatch.spec.variables import Variable


class MisplacedError(ValueError):
    """A problem found across sections, with the keys that lead to the line at fault."""

    def __init__(self, message: str, *keys: str) -> None:
        super().__init__(message)
        self.keys = keys


class Spec(Section):
    """A campaign: what can be set, what is measured, and what is allowed."""

    name: str | None = None
    """Shown in reports and in MLflow."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Fixes every random choice."""
    variables: dict[str, Variable] = Field(min_length=1, max_length=200)
    """What the lab sets."""
    features: dict[str, str] = Field({}, max_length=200)
    """Quantities computed from the variables, such as ratios."""
    outcomes: dict[str, Outcome] = Field(min_length=1, max_length=50)
    """What the lab measures."""
    constraints: dict[str, Constraint] = Field({}, max_length=500)
    """Rules that every proposed run must meet."""
    model: ModelSettings = Field(default_factory=ModelSettings)
    batch: BatchSettings = Field(default_factory=BatchSettings)
    lab: LabSettings = Field(default_factory=LabSettings)
    stop: StopSettings = Field(default_factory=StopSettings)
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)

    @cached_property
    def age(self) -> str | None:
        """The variable that says when a run is tested. It is no part of the recipe."""
        return next((name for o in self.outcomes.values() for name in o.at or ()), None)

    @cached_property
    def recipe_variables(self) -> list[str]:
        """The variables that are chosen: two runs that agree on these are repeats."""
        return [name for name, v in self.variables.items() if not v.observed and name != self.age]

    @cached_property
    def measured(self) -> dict[str, Outcome]:
        return {name: o for name, o in self.outcomes.items() if o.formula is None}

    @cached_property
    def goals(self) -> dict[str, Outcome]:
        return {name: o for name, o in self.outcomes.items() if o.goal}

    @cached_property
    def formulas(self) -> dict[str, Node]:
        """The tree of each feature and computed outcome, in terms of the variables."""
        waiting = {name: ("features", text) for name, text in self.features.items()}
        waiting |= {name: ("outcomes", o.formula) for name, o in self.outcomes.items() if o.formula}
        names = {name: Node("name", name=name) for name in [*self.variables, *waiting]}
        needs = {n: self._parse(text, names, part, n).names for n, (part, text) in waiting.items()}
        done: dict[str, Node] = {}
        while ready := [name for name in waiting if not needs[name] & waiting.keys()]:
            for name in ready:
                part, text = waiting.pop(name)
                done[name] = self._parse(text, names | done, part, name)
        for name, (part, _) in waiting.items():
            raise MisplacedError(f"{', '.join(waiting)} are defined in a circle.", part, name)
        return done

    @cached_property
    def rules(self) -> dict[str, Node]:
        """The tree of each constraint, in terms of the variables and measured outcomes."""
        scope = {n: Node("name", name=n) for n in [*self.variables, *self.measured]} | self.formulas
        return {
            name: self._parse(constraint.rule, scope, "constraints", name)
            for name, constraint in self.constraints.items()
        }

    @cached_property
    def recipe_rules(self) -> dict[str, Node]:
        """The constraints that the recipe alone decides."""
        return {name: rule for name, rule in self.rules.items() if name not in self.outcome_rules}

    @cached_property
    def outcome_rules(self) -> dict[str, Node]:
        """The constraints that need a measurement, and so hold only with some probability."""
        return {name: r for name, r in self.rules.items() if r.names & self.measured.keys()}

    def unit(self, name: str) -> str:
        quantity = self.variables.get(name) or self.outcomes.get(name)
        return quantity.unit if quantity else ""

    def label(self, name: str) -> str:
        """A name with its unit, for a heading or an axis."""
        return f"{name} ({self.unit(name)})" if self.unit(name) else name

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `load_spec` reads back."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def changed(self, **sections: Any) -> "Spec":
        """A checked copy with whole sections replaced. (`model_copy` would keep stale trees.)"""
        from nextbatch.spec.load import load_spec

        return load_spec({name: getattr(self, name) for name in Spec.model_fields} | sections)

    def _parse(self, text: str, scope: Mapping[str, Node], *keys: str) -> Node:
        choices = {name: v.choices for name, v in self.variables.items() if v.choices}
        try:
            return parse(text, scope, choices)
        except SpecError as error:
            raise MisplacedError(str(error), *keys) from error

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        uses = Counter([*self.variables, *self.features, *self.outcomes])
        taken = {f"{name}_{figure}" for name in self.outcomes for figure in columns.PREDICTED}
        for part in ("variables", "features", "outcomes"):
            for name in getattr(self, part):
                if not name.isidentifier() or name.startswith("_"):
                    problem = (
                        "a name has letters, digits and underscores, and starts with a letter. "
                        'Give the heading in your files as "column".'
                    )
                elif name in taken or name in columns.RESERVED:
                    problem = "nextbatch uses this name for a column of its own. Choose another."
                elif uses[name] > 1:
                    problem = "this name is used twice."
                else:
                    continue
                raise MisplacedError(problem, part, name)
        return self

    @model_validator(mode="after")
    def _check_headings(self) -> Self:
        owners = {
            name: name for name, q in (self.variables | self.measured).items() if not q.column
        }
        for part, quantities in (("variables", self.variables), ("outcomes", self.measured)):
            for name, quantity in quantities.items():
                if quantity.column and owners.setdefault(quantity.column, name) != name:
                    problem = f'"{quantity.column}" is the heading of {owners[quantity.column]}.'
                    raise MisplacedError(problem, part, name, "column")
        return self

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for name, rule in self.rules.items():
            if not rule.is_condition:
                raise MisplacedError("a rule needs a comparison, such as <=.", "constraints", name)
        known = [*self.variables, *self.features]
        for name in () if self.model.inputs == "auto" else self.model.inputs:
            if name not in known:
                problem = f'unknown input "{name}". {did_you_mean(name, known)}'
                raise MisplacedError(problem, "model", "inputs")
        numeric = [name for name, v in self.variables.items() if not v.choices]
        for name, outcome in self.outcomes.items():
            if any(age != self.age or age not in numeric for age in outcome.at or ()):
                problem = '"at" must name a numeric variable, the same one in every outcome.'
                raise MisplacedError(problem, "outcomes", name, "at")
        return self

    @model_validator(mode="after")
    def _check_goals(self) -> Self:
        if not self.measured:
            raise MisplacedError("at least one outcome must be measured.", "outcomes")
        if len({goal.weight is None for goal in self.goals.values()}) > 1:
            raise MisplacedError("give every goal a weight, or none.", "outcomes")
        if self.stop.budget and not self.lab.run_cost:
            raise MisplacedError("a budget needs run_cost in the lab section.", "stop", "budget")
        return self
