"""What one stage writes, the next reads back exactly."""

import csv

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from nextbatch.spec import load_spec
from nextbatch.tasks.frames import Rows, read_csv, write_csv

SPEC = load_spec(
    {"variables": {"x": {"min": 0, "max": 1}, "c": {"choices": ["a"]}}, "outcomes": {"y": {}}}
)
TEXT = st.sampled_from(["None", "007", "NA", "=1+1", "'quoted", "-5", "a,b", "é\nµ", " @x"])


@given(st.lists(st.tuples(st.floats(allow_infinity=False), TEXT), min_size=1, max_size=30))
def test_numbers_and_text_survive_and_no_text_becomes_a_formula(tmp_path_factory, rows):
    frame, path = pd.DataFrame(rows, columns=["x", "c"]), tmp_path_factory.mktemp("csv") / "t.csv"
    write_csv(frame, path)
    pd.testing.assert_frame_equal(read_csv(SPEC, path), frame, check_exact=True)
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(row["c"].lstrip()[0] in "=+-@" for row in csv.DictReader(file))
    again = Rows.model_validate_json(Rows.of(frame).model_dump_json()).frame()
    pd.testing.assert_frame_equal(again, frame, check_exact=True)
