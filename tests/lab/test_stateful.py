"""Random adds, re-adds, corrections and withdrawals, against a plain list of runs."""

from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from nextbatch.lab import ChangedError


@dataclass
class Mix:
    name: str
    cement: int
    typed: dict = field(default_factory=dict)
    """By age: what the scientist's sheet shows."""
    recorded: dict = field(default_factory=dict)
    """By age: what the campaign should hold."""
    withdrawn: bool = False


class Lab(RuleBasedStateMachine):
    def __init__(self, bench, ids, ages):
        super().__init__()
        self.bench, self.ids, self.ages = bench, ids, ages
        self.mixes, self.files, self.ledger = [], [], b""
        self.fresh = (40 + i / 8 for i in count())

    def save(self, spelling="{}", backwards=False):
        lines = [
            f"{mix.name * self.ids},{mix.cement},150,{age},{spelling.format(x) if x else ''}"
            for mix in self.mixes
            for age, x in mix.typed.items()
        ]
        lines = lines[::-1] if backwards else lines
        self.files.append(" / ".join(["run_id,cement,water,age,strength", *lines]))
        try:
            self.bench.add(self.files[-1])
        except ChangedError:
            self.bench.add(self.files[-1], changed="correction")

    def pick(self, data, measured):
        cells = [
            (mix, age)
            for mix in self.mixes
            for age in self.ages
            if bool(mix.recorded[age]) == measured and not mix.withdrawn
        ]
        return data.draw(st.sampled_from(cells)) if cells else (None, None)

    def id_of(self, mix, age):
        table = self.bench.state.table
        return table["run_id"][table["strength"] == mix.recorded[age]].item()

    @rule(
        cements=st.lists(st.sampled_from([300, 310, 320]), min_size=1, max_size=3),
        done=st.booleans(),
    )
    def make(self, cements, done):
        for cement in cements:
            typed = {age: next(self.fresh) if done or age == 7 else None for age in self.ages}
            self.mixes.append(Mix(f"M{len(self.mixes)}", cement, typed, dict(typed)))
        self.save()

    @rule(data=st.data(), measured=st.booleans())
    def type_a_result(self, data, measured):
        mix, age = self.pick(data, measured)
        if mix:
            mix.typed[age] = mix.recorded[age] = next(self.fresh)
            self.save()

    @rule(spelling=st.sampled_from(["{:.5f}", "{:.8e}"]), backwards=st.booleans())
    def save_again(self, spelling, backwards):
        self.save(spelling, backwards)
        assert self.read() == self.ledger

    @rule(data=st.data())
    def add_an_old_file(self, data):
        if self.files:
            assert not self.bench.add(data.draw(st.sampled_from(self.files))).changed

    @rule(data=st.data(), withdraw=st.booleans())
    def amend(self, data, withdraw):
        mix, age = self.pick(data, True)
        if mix and withdraw:
            self.bench.amend("withdraw", self.id_of(mix, age))
            mix.withdrawn = True
        elif mix:
            run_id, mix.recorded[age] = self.id_of(mix, age), next(self.fresh)
            at = age if self.bench.spec.age else None
            self.bench.amend("correct", run_id, {"strength": mix.recorded[age]}, age=at)

    def read(self):
        return self.bench.folder.ledger.read_bytes() if self.mixes else b""

    @invariant()
    def agrees_with_the_reference(self):
        state, live = self.bench.state, [mix for mix in self.mixes if not mix.withdrawn]
        expected = [[(m.cement, value) for value in m.recorded.values() if value] for m in live]
        runs = state.table.groupby("run_id")
        found = [list(zip(run["cement"], run["strength"], strict=True)) for _, run in runs]
        assert sorted(found) == sorted(filter(None, expected))
        assert len(state.pending) == sum(not mix.recorded[28] for mix in live)
        assert self.read().startswith(self.ledger)
        self.ledger = self.read()


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("ages", [(28,), (7, 28)])
def test_the_ledger_agrees_with_a_simple_reference(new_bench, ids, ages):
    def machine():
        return Lab(new_bench().aged() if len(ages) > 1 else new_bench(), ids, ages)

    run_state_machine_as_test(
        machine, settings=settings(max_examples=15, stateful_step_count=15, phases=[Phase.generate])
    )
