import pytest

from nextbatch import lab
from nextbatch.spec import load_spec

PLAIN = {
    "variables": {
        "cement": {"min": 100, "max": 500, "unit": "kg/m3"},
        "water": {"min": 100, "max": 250, "unit": "kg/m3"},
    },
    "outcomes": {"strength": {"goal": "maximize", "unit": "MPa"}},
}


class Bench:
    """A campaign's folder and spec, with short ways to feed and read them."""

    def __init__(self, root):
        root.mkdir(exist_ok=True)
        self.folder, self.spec = lab.Folder(root), load_spec(PLAIN)

    def change(self, **sections):
        now = self.spec.to_dict()
        self.spec = load_spec(now | {k: now.get(k, {}) | v for k, v in sections.items()})
        return self

    def aged(self):
        return self.change(
            variables={"age": {"values": [7, 28], "unit": "d"}},
            outcomes={"strength": {"goal": "maximize", "at": {"age": 28}}},
        )

    def file(self, content, name="results.csv"):
        """Text is written with a line for each part between " / "."""
        if isinstance(content, str):
            content = (content.replace(" / ", "\n") + "\n").encode()
        (self.folder.root / name).write_bytes(content)
        return self.folder.root / name

    def add(self, content, **options):
        path = self.file(content) if isinstance(content, str | bytes) else content
        return lab.add(self.folder, self.spec, path, who="ana", **options)

    def amend(self, verb, *args, **options):
        return getattr(lab, verb)(self.folder, self.spec, *args, reason="why", who="bo", **options)

    def issue(self, *recipes, iteration=1, **more):
        ids = lab.run_ids(iteration, len(recipes))
        runs = [
            {"run_id": run_id, "cement": cement, "water": water, "why": "explore"} | more
            for run_id, (cement, water) in zip(ids, recipes, strict=True)
        ]
        batch = lab.Batch(iteration=iteration, issued=f"2030-01-{iteration:02d}T08:00", runs=runs)
        lab.write_batch(self.folder, batch)
        return batch

    @property
    def state(self):
        return lab.read_state(self.folder, self.spec)

    @property
    def pending(self):
        return list(self.state.pending["run_id"])

    def rows(self, *names):
        table = self.state.table[list(names or ("cement", "water", "strength"))]
        return [tuple(None if c != c else c for c in row) for row in table.to_numpy().tolist()]

    def finding(self, check):
        return next((found for found in self.state.findings if found.check == check), None)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def new_bench(tmp_path_factory):
    return lambda: Bench(tmp_path_factory.mktemp("campaign"))
