import json
from pathlib import Path

import pytest

from arclab.methods.compressarc_records import FIT


@pytest.fixture(autouse=True)
def fit(tmp_path, monkeypatch):
    """Odds of 3 to 1, whatever the evidence, for runs of two steps."""
    coefficients = {"intercept": 1.0986, "confidence": 0.0, "distinct": 0.0}
    (path := tmp_path / "fit.json").write_text(json.dumps({"steps": 2, "coefficients": coefficients}))
    monkeypatch.setattr("arclab.methods.compressarc_records.FIT", path)


def test_the_command_has_the_fit_that_the_study_made():
    fit = json.loads((Path(__file__).parents[2] / "results/calibration/fit.json").read_bytes())
    assert json.loads(FIT.read_bytes()) == {"coefficients": fit["coefficients"], "steps": fit["steps"]}


def test_a_run_like_those_of_the_fit_is_given_its_chance_on_any_seed(arclab, tiny_file):
    lines = arclab("solve", tiny_file, "--method", "compressarc", "--steps", 2, "--seed", 5).out.splitlines()
    assert (lines[0].split()[-1], lines[3].split()[-2]) == ("chance", "75%")


@pytest.mark.parametrize(
    "other",
    [
        ("--steps", 3),
        ("--seeds", 2),
        ("--subspace", 9),
        ("--bits", 8),
        ("--learning-rate", 0.02),
        ("--set", "layers=2"),
    ],
)
def test_no_other_run_is(arclab, tiny_file, other):
    done = arclab("solve", tiny_file, "--method", "compressarc", "--steps", 2, *other)
    assert done.status == 0
    assert "chance" not in done.out


def test_the_attempts_share_that_chance_by_their_votes(arclab, tiny_file):
    arclab("solve", tiny_file, "--method", "compressarc", "--steps", 2)
    [task] = json.loads(Path("out/results.json").read_bytes())["tasks"].values()
    first, second = (each["weight"] for each in task["candidates"][0][:2])
    chances = [task["runs"][0]["evidence"][f"attempt {n} chance"] for n in (1, 2)]
    assert chances == pytest.approx([0.75 * each / (first + second) for each in (first, second)], rel=1e-4)


def test_a_conditioned_run_has_chances_only_at_its_defaults(arclab):
    solve = ("solve", "25ff71a9", "--method", "conditioned")
    assert "chance" not in arclab(*solve, "--steps", 2).out
    arclab(*solve)
    [task] = json.loads(Path("out/results.json").read_bytes())["tasks"].values()
    evidence = task["runs"][0]["evidence"]
    assert 1 > evidence["chance"] >= evidence["attempt 1 chance"] > 10 * evidence["attempt 2 chance"] > 0
