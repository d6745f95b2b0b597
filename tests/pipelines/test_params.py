import subprocess
import sys

import pytest
from pydantic import ValidationError
from ruamel.yaml import YAML

import arc_tasks
from arc_tasks import InputError
from pipelines.__main__ import run_stage
from pipelines.formats import MARKER, mark_results
from pipelines.params.study import check, read_yaml
from pipelines.profiles import PROFILES, ROOT, overridden


def test_the_full_profile_runs_96_training_and_all_400_evaluation_tasks():
    baseline = check(overridden({})).baseline
    for split, count in (("arc1/train", 96), ("arc1/eval", 400)):
        parts = [part.load(baseline.sample_seed) for part in baseline.parts.values() if part.split == split]
        placed = [pair for part in parts for pair in part.items()]
        assert placed == list(enumerate(arc_tasks.sample(split, count, seed=0), 1))


def test_the_quick_profile_is_valid_and_frozen():
    study = check(overridden(read_yaml(PROFILES / "quick.yaml")))
    with pytest.raises(ValidationError, match="frozen"):
        study.baseline.steps = 1


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("subspace.dimesions", [10], "subspace.dimesions: unknown key"),
        ("compute.job", 2, "compute.job: unknown key"),
        ("claims.B1.bar", 2, "claims.B1.bar: unknown key"),
        ("paper.title", "x", "paper: unknown key"),
        ("compute.jobs", 0, "compute: jobs must be a whole number of at least 1, not 0"),
        ("alignment.tasks", ["0962bcdd", "0badc0de"], "alignment.tasks.1: 0badc0de"),
        ("trajectory.task", 5269061, "trajectory.task: must be a task's id in quotes, not 5269061"),
        ("trajectory.task", "packages", "trajectory.task: packages is not the id of a public task"),
        (
            "subspace.dimensions",
            [200_000],
            "subspace: dimensions has 200000, but task 05269061 has only 187124",
        ),
        ("evolution.dimension", 300_000, "evolution: dimension has 300000, but task 025d127b"),
        ("trajectory.dimensions", [400_000], "trajectory: dimensions has 400000, but task 0962bcdd"),
        ("quantise.bits", [6, 0], "quantise.bits.1: should be greater than or equal to 1, not 0"),
        ("quantise.bits", [17], "quantise.bits.0: should be less than or equal to 16, not 17"),
        ("evolution.population", 15, "evolution.population: should be a multiple of 2, not 15"),
        ("replica.seeds", [0, 0], "replica.seeds: 0 is listed more than once"),
        ("replica.seeds", [], "replica.seeds: must not be empty"),
        ("replica.steps", True, "replica.steps: should be a valid integer, not True"),
        ("subspace.learning_rate", float("inf"), "subspace.learning_rate: should be a finite number"),
        ("checkpoints.parts", ["train-9"], "checkpoints.parts: train-9 is not one of baseline.parts"),
        ("baseline.parts.train-2.places", [32, 64], "baseline: task"),
        ("baseline.parts.train-3.places", [65, 401], "baseline: arc1/train: cannot sample 401"),
        ("baseline.parts.train-3.tasks", ["0962bcdd"], "baseline.parts.train-3: give either places or tasks"),
        ("qwen.adaptation.rnak", 8, "qwen.adaptation.rnak: unknown key"),
        ("qwen.pretraining.steps", 0, "qwen.pretraining: steps must be positive"),
        ("qwen.search", {"a": {"rank": 0}}, "qwen: search.a: rank must be positive"),
        ("qwen.search", {"a": {"rnak": 1}}, "qwen: search.a: rnak is no setting"),
        ("qwen.search", {"copy": {}}, "qwen: search.copy: that is a baseline's name"),
        ("qwen.losses", ["focal"], "qwen: losses must include cross_entropy"),
        ("alignment.smallest", 8, "alignment: smallest is 8, but there are only 7 tasks"),
        ("alignment.null_draws", 98, "alignment.null_draws: 98 draws can't show"),
    ],
)
def test_a_bad_setting_is_refused_by_name(key, value, message):
    with pytest.raises(InputError) as refusal:
        check(overridden({key: value}))
    assert str(refusal.value).startswith(f"params.yaml: {message}")


def test_numbers_are_read_as_dvc_reads_them(tmp_path):
    (path := tmp_path / "params.yaml").write_bytes("\ufeffrate: 1e-3\r\n".encode())
    assert read_yaml(path) == {"rate": 0.001}
    path.write_text("steps: 1\nsteps: 2\n")
    with pytest.raises(InputError, match="duplicate key"):
        read_yaml(path)


def test_one_stage_refuses_anothers_bad_setting_in_one_line_and_writes_nothing(tmp_path):
    YAML(typ="safe").dump(overridden({"evolution.population": 15}), tmp_path / "params.yaml")
    command = [sys.executable, "-m", "pipelines", "baseline", "train-1"]
    done = subprocess.run(
        command, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr == "params.yaml: evolution.population: should be a multiple of 2, not 15\n"
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]


@pytest.mark.parametrize(("stage", "part"), [("baseline", None), ("subspace", "6f8cd79b"), ("replica", "1")])
def test_an_unknown_part_is_refused(stage, part):
    with pytest.raises(InputError, match=f"{stage} takes"):
        run_stage(check(overridden({})), stage, part)


def test_results_are_marked_with_their_format_and_a_later_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mark_results()
    assert MARKER.read_bytes() == (ROOT / MARKER).read_bytes()
    MARKER.write_text("2\n")
    with pytest.raises(InputError, match="the format is '2'"):
        run_stage(check(overridden({})), "claims")
    assert [path.name for path in MARKER.parent.iterdir()] == ["format"]
