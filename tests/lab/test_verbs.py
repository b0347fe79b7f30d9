import json

from typer.testing import CliRunner

from nextbatch import Campaign
from nextbatch.cli.main import app


def test_the_verbs_on_a_real_campaign(bench):
    params = bench.file(json.dumps(bench.spec.to_dict()), "params.yaml")
    campaign = Campaign.create(bench.folder.root / "campaign", params)

    def verb(*words, status=0):
        result = CliRunner().invoke(app, ["-C", str(campaign.folder.root), *words, "--json"])
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if status < 2 else None

    good = str(bench.file("run_id,cement,water,strength / a,300,150,40 / b,310,150, / c,320,150,"))
    doubtful = str(bench.file("cement,water,strength / 300,150,44", "doubtful.csv"))
    told = verb("add", doubtful + ".missing", good, doubtful, status=1)
    assert told["added"][0]["new"] == 1 and "--changed" in told["refused"][1]["problems"][0]
    verb("add", doubtful, "--changed", "repeat")
    verb("correct", "a", "strength=41", status=2)
    verb("correct", "a", "strength=41", "--reason", "typo", "--who", "Ana")
    verb("fail", "b", "could-not-be-made", "-r", "too stiff")
    verb("veto", "c", "-r", "no stock")
    (own,) = verb("include", "cement=400", "water=200", "-r", "a hunch")["runs"]
    state = campaign.state()
    assert list(state.table["strength"].fillna(0)) == [41, 0, 44]
    assert list(state.pending["run_id"]) == [own] and state.history("a")[1]["who"] == "Ana"
    verb("withdraw", "a", "-r", "wrong sand")
    assert campaign.state().measured == 1


def test_init_keeps_a_folders_own_params_and_does_not_call_them_a_draft(bench):
    bench.file(json.dumps(bench.spec.to_dict()), "params.yaml")
    results = bench.file("cement,water,strength / 300,150,40")
    words = ["init", str(bench.folder.root), "--from", str(results)]
    assert CliRunner().invoke(app, [*words, "--minimize"]).exit_code == 2
    told = CliRunner().invoke(app, words).output
    assert "1 new result" in told and "draft" not in told.replace(str(bench.folder.root), "")
