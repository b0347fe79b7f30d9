import pytest

from nextbatch.errors import SpecError
from nextbatch.spec import load_spec, parse_spec

TEXT = """\
variables:
  cement: {min: 100, max: 500, unit: kg/m³}
  maker: {choices: [Müller, No, 2]}
  age: {values: [28, 7]}
features:
  half: cement / 2
outcomes:
  strength: {goal: maximize, at: {age: 28}, codes: {0: "<5"}}
  cost: {formula: 2 * half}
constraints:
  cheap: cost <= 400
  strong: {rule: strength >= 30, kind: physical}
"""


def test_what_a_spec_says_of_itself():
    spec = parse_spec(TEXT)
    assert spec.variables["maker"].choices == ("Müller", "No", "2")
    assert (spec.age, spec.recipe_variables) == ("age", ["cement", "maker"])
    assert (list(spec.measured), list(spec.goals)) == (["strength"], ["strength"])
    assert (list(spec.recipe_rules), list(spec.outcome_rules)) == (["cheap"], ["strong"])
    assert (spec.batch.size, spec.batch.max_pending, spec.seed) == (5, 1, 0)
    assert load_spec(spec.to_dict()).to_dict() == spec.to_dict()
    assert list(spec.changed(constraints={}).rules) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("\n", "\r\n"), ("  ", "\xa0\xa0"), ("goal: maximize", "Goal: Maximise"), ("500", '"5e2"')],
)
def test_every_saving_gives_the_same_spec(tmp_path, encoding, old, new):
    (path := tmp_path / "params.yaml").write_bytes(TEXT.replace(old, new).encode(encoding))
    assert load_spec(path).to_dict() == parse_spec(TEXT).to_dict()


def test_utf8_is_never_taken_for_another_encoding(tmp_path):
    (path := tmp_path / "params.yaml").write_bytes(f"name: α-Al₂O₃ ≥ 👩‍🔬\n{TEXT}".encode())
    assert load_spec(path).name == "α-Al₂O₃ ≥ 👩‍🔬"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "max: 500",
            "mx: 500",
            'line 2, variables.cement.mx: unknown key "mx". Did you mean "max"',
        ),
        ("features", "featrues", 'line 5.*Did you mean "features"'),
        ("max: 500", "max: 1,250", "line 2.*a comma cuts"),
        ("[28, 7]", "[28, 1,000]", "line 4.*a comma cuts"),
        ("max: 500", "max: 50", "line 2.*min no greater than max"),
        ("max: 500", "max: .inf", "line 2.*finite"),
        ("max: 500", "max: true", "line 2"),
        ("max: 500", "max:500", "line 2.*space after"),
        ("  maker", "\tmaker", "line 3: there is a tab"),
        ("  maker", "  cement", "line 3.*duplicate key"),
        ("  maker", "  fly ash", "line 3.*letters, digits and underscores"),
        ("  maker", "  run_id", "line 3.*column of its own"),
        ("Müller, No", "No, No", "line 3.*listed twice"),
        ("2]}", "2], column: cement}", 'line 3.*"cement" is the heading of'),
        ("cement / 2", "cemnt / 2", 'line 6.*Did you mean "cement"'),
        ("cement / 2", "cost", "circle"),
        ("goal: maximize", "goal: match", "line 8.*target or a window"),
        ("{age: 28}", "{maker: 28}", "line 8.*numeric variable"),
        ('"<5"', "weak", 'line 8.*"weak"'),
        ("cost <= 400", "cost", "line 11.*needs a comparison"),
        ("constraints:", "lab: {run_size: 2}\nconstraints:", "line 10.*run_unit"),
        (TEXT, "", "is empty"),
        (TEXT, "- a", "key: value"),
        (TEXT, "a: " + "[" * 5000, "params.yaml"),
        (TEXT, "a: !!python/name:os.getcwd", "params.yaml"),
    ],
)
def test_each_problem_names_its_line_and_cause(old, new, message):
    with pytest.raises(SpecError, match=message):
        parse_spec(TEXT.replace(old, new))


def test_all_problems_are_listed_at_once():
    with pytest.raises(SpecError, match=r"(?s)line 2.*line 8"):
        parse_spec(TEXT.replace("min: 100", "min: low").replace("maximize", "most"))


def test_files_that_are_missing_or_too_large(tmp_path):
    with pytest.raises(SpecError, match="does not exist"):
        load_spec(path := tmp_path / "params.yaml")
    path.write_text(TEXT + "#" * 1_000_000)
    with pytest.raises(SpecError, match="limit of 1,000,000 bytes"):
        load_spec(path)
