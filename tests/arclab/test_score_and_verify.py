import json
import shutil
from pathlib import Path

import pytest

import arc_tasks

REFERENCE = Path(__file__).parents[1] / "reference"
ONE, TWO = ((1,),), ((2,),)


def test_score_by_the_three_rules_with_warnings_on_stderr(arclab):
    Path("a.json").write_text(json.dumps({"half": [ONE, TWO], "short": [ONE, ONE]}))
    Path("b.json").write_text(json.dumps({"whole": [TWO], "absent": [ONE]}))
    attempts = {"half": [(TWO, ONE), (ONE, ONE)], "short": [(ONE, ONE)], "whole": [(TWO, TWO)], "more": []}
    arc_tasks.write_submission("s.json", attempts)
    result = arclab("score", "s.json", "--answers", "a.json", "b.json", "--json")
    assert json.loads(result.out) == {"per_output": 0.5, "per_task": 0.5, "all_outputs": 0.25}
    assert [line.split()[-1] for line in result.err.splitlines()] == ["absent", "short", "more"]
    assert "25.00%" in arclab("score", "s.json", "--answers", "a.json", "--answers", "b.json").out


def test_score_counts_an_empty_attempt_as_wrong_and_warns(arclab):
    Path("a.json").write_text(json.dumps({"a": [ONE], "b": [ONE]}))
    attempts = {"a": [{"attempt_1": ONE, "attempt_2": []}], "b": [{"attempt_1": None}]}
    Path("s.json").write_text(json.dumps(attempts))
    result = arclab("score", "s.json", "--answers", "a.json", "--json")
    assert json.loads(result.out)["per_task"] == 0.5
    [warning] = result.err.splitlines()
    assert warning.endswith("counted as wrong: a, b")


def test_score_names_a_submission_with_too_many_attempts(arclab):
    arc_tasks.write_submission("s.json", {"0d3d703e": [(ONE, ONE)] * 2})
    result = arclab("score", "s.json", "--answers", "0d3d703e")
    assert result.status == 2
    assert result.err.startswith("arclab: s.json: task 0d3d703e: ")


def test_score_says_where_the_submission_goes(arclab):
    arc_tasks.write_submission("s.json", {"0d3d703e": [(ONE, ONE)]})
    assert arclab("score", "--answers", "0d3d703e", "s.json").status == 0
    result = arclab("score", "--answers", "0d3d703e", "0962bcdd", "s.json")
    assert result.status == 2
    assert "goes before --answers" in result.err


def edited(name, edit):
    document = json.loads((REFERENCE / name).read_text())
    edit(document)
    Path("edited.json").write_text(json.dumps(document))
    return "edited.json"


def test_verify_a_folder(arclab):
    for name in ("compressarc/one_row.json", "losses.json", "published_training.json"):
        shutil.copy(REFERENCE / name, ".")
    result = arclab("verify", ".")
    assert result.status == 0
    ways = [" ".join(line.split()[1:3]) for line in result.out.splitlines() if line.startswith("  ok")]
    assert ways == ["torch float64", "torch float64", "torch float32", "fused float32"]
    assert "published_training.json\n  skipped" in result.out


@pytest.mark.parametrize(
    ("name", "edit", "status", "cause"),
    [
        (
            "compressarc/one_row.json",
            lambda d: d.update(loss_at_50=d["loss_at_50"] * 1.0001),
            1,
            "loss_at_50",
        ),
        ("compressarc/one_row.json", lambda d: d.update(parameters=1), 1, "must be exact, in parameters"),
        ("losses.json", lambda d: d["focal"][0].update(focal=1.5), 1, "focal/mixed/focal"),
        ("compressarc/one_row.json", lambda d: d.pop("kl"), 2, "missing the key 'kl'"),
        ("compressarc/one_row.json", lambda d: d.update(kl=3), 2, "malformed"),
        ("compressarc/one_row.json", lambda d: d.update(format=2), 2, "format is 2"),
        ("losses.json", lambda d: d.update(format=2), 2, "format is 2"),
        ("losses.json", lambda d: d["focal"][0].update(focal="n/a"), 2, "focal/mixed/focal must hold"),
        ("losses.json", lambda d: d["focal"][0].update(logits_shape=[10**9, 10**8]), 2, "malformed"),
        ("losses.json", dict.clear, 2, "not a file of reference outputs"),
        ("published_training.json", len, 2, "nothing to check"),
    ],
)
def test_verify_finds_what_is_wrong(arclab, name, edit, status, cause):
    result = arclab("verify", edited(name, edit), "--backend", "fused")
    assert result.status == status
    assert cause in (result.out if status == 1 else result.err)


@pytest.mark.parametrize("name", ["compressarc/same_size.json", "losses.json"])
@pytest.mark.parametrize("nothing", [[], {}, "", None], ids=repr)
def test_verify_refuses_a_reference_with_any_part_emptied(arclab, name, nothing):
    for key in json.loads((REFERENCE / name).read_text()).keys() - {"format", "name", "salt", "task"}:
        result = arclab("verify", edited(name, lambda d, key=key: d.update({key: nothing})))
        assert (result.status, result.out) == (2, "")
        assert result.err.startswith(f"arclab: edited.json: {key} is empty")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda d: d["sizes"].pop("h"), "'sizes.h'"),
        (lambda d: d["stages"].pop("decode.c"), "'stages.decode.c'"),
        (lambda d: d["reconstruction"].pop("200"), "'reconstruction.200'"),
        (lambda d: d["gradients"].pop("head.bias"), "'gradients.head.bias'"),
        (lambda d: d["trajectory"].pop(), "only 3 of its 4 steps"),
        (lambda d: d["trajectory"][3].pop("average_score"), "'trajectory[3].average_score'"),
        (lambda d: d["trajectory"][3]["sample"][0].clear(), "trajectory[3].sample[0] is empty"),
    ],
)
def test_verify_refuses_a_reference_that_lacks_one_figure(arclab, edit, cause):
    result = arclab("verify", edited("compressarc/same_size.json", edit), "--backend", "fused")
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_verify_refuses_an_empty_folder_and_a_missing_file(arclab):
    assert [arclab("verify", path).status for path in (".", "absent.json")] == [2, 2]


def test_an_id_with_two_sets_of_answers_is_refused_with_both_spellings(arclab):
    [answer] = arc_tasks.load_answers(["arc2/12997ef3"]).values()
    arc_tasks.write_submission("s.json", {"12997ef3": [(grid, grid) for grid in answer]})
    done = arclab("score", "s.json", "--answers", "12997ef3")
    assert (done.status, "arc1/" in done.err, "arc2/" in done.err) == (2, True, True)
    assert "100.00%" in arclab("score", "s.json", "--answers", "arc2/12997ef3").out
