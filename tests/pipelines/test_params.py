import json

import pytest
from pydantic import ValidationError

import arc_tasks
from arc_tasks import InputError
from compressarc import parameter_count
from pipelines.blocks import own_seed
from pipelines.checkout import ROOT
from pipelines.compressarc.baseline import PUBLISHED
from pipelines.profiles import PROFILES, overridden
from pipelines.study import check, read_yaml
from pipelines.tables import RESULTS, mark_results

MARKER = RESULTS / "format"


def test_the_full_profile_runs_every_task_once_and_each_on_seeds_of_its_own():
    baseline = check(overridden({})).baseline
    for split, count in (("arc1/train", 400), ("arc1/eval", 400)):
        parts = [baseline.load(name) for name, part in baseline.parts.items() if part.split == split]
        placed = [pair for part in parts for pair in part.items()]
        assert placed == list(enumerate(arc_tasks.sample(split, count, seed=0), 1))
    assert len({own_seed(task, n) for task in arc_tasks.load_all("arc1/train") for n in range(3)}) == 1200


def test_the_samples_are_the_source_s_tasks_and_then_the_draw_that_the_params_describe():
    study, published = check(overridden({})), json.loads(PUBLISHED.read_bytes())
    solved = {*published["solved_by_attempt_1"], *published["solved_by_attempt_2"]}
    eligible = (t for t in arc_tasks.sample("arc1/train", 400, 0) if t.id in solved)
    drawn = [t.id for t in eligible if parameter_count(t) <= 400_000 and t.id not in study.subspace.tasks[:7]]
    for block, of_source in ((study.subspace, 7), (study.evolution, 2), (study.alignment, 5)):
        assert list(block.tasks[of_source:]) == drawn[: len(block.tasks) - of_source]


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
        ("compute.jobs", 0, "compute.jobs: should be greater than or equal to 1, not 0"),
        ("alignment.tasks", ["0962bcdd", "0badc0de"], "alignment.tasks.1: 0badc0de"),
        ("trajectory.task", 5269061, "trajectory.task: must be a task's id in quotes, not 5269061"),
        ("trajectory.task", "packages", "trajectory.task: packages is not the id of a public task"),
        ("subspace.dimensions", [200_000], "subspace.dimensions.0: is 200000, but task 05269061 has only"),
        ("upload", "false", "upload: should be a valid boolean"),
        ("claims.C1.plan.above", "high", "claims.C1.plan.above: should be a valid number"),
        ("claims.C1.plan.above", None, "claims.C1.plan: give above, below, or both"),
        ("claims.C1.plan.sample", 28, "claims.C1.plan: a sample of 28 can't see 0.1; that takes 76"),
        ("claims.A4.stuck_rate", 2, "claims.A4.stuck_rate: should be less than or equal to 1"),
        ("ablation.arms.Adam.layer", 2, "ablation: arms.Adam: "),
        ("ensemble.arms.hints.hints", -1, "ensemble: arms.hints: hints must be"),
        ("evolution.dimension", 300_000, "evolution.dimension: is 300000, but task 025d127b"),
        ("trajectory.dimensions", [400_000], "trajectory.dimensions.0: is 400000, but task 0962bcdd"),
        ("quantise.bits", [6, 0], "quantise.bits.1: should be greater than or equal to 1, not 0"),
        ("quantise.bits", [17], "quantise.bits.0: should be less than or equal to 16, not 17"),
        ("evolution.population", 15, "evolution.population: should be a multiple of 2, not 15"),
        ("quantise.bits", [6, 6], "quantise.bits: 6 is listed more than once"),
        ("quantise.bits", [], "quantise.bits: must not be empty"),
        ("replica.steps", True, "replica.steps: must be a number"),
        ("subspace.learning_rate", float("inf"), "subspace.learning_rate: should be a finite number"),
        ("checkpoints.parts", ["train-99"], "checkpoints.parts: train-99 is not one of baseline.parts"),
        ("baseline.parts.train-2.places", [32, 64], "baseline: task"),
        ("baseline.parts.train-3.places", [65, 401], "baseline: arc1/train: cannot sample 401"),
        ("baseline.parts.eval-1.split", "arc2/eval", "baseline: parts.eval-1: the published result is on"),
        ("baseline.parts.train-3.tasks", ["0962bcdd"], "baseline.parts.train-3: give either places or tasks"),
        ("qwen.adaptation.rnak", 8, "qwen.adaptation.rnak: unknown key"),
        ("qwen.pretraining.steps", 0, "qwen.pretraining.steps: should be greater than"),
        ("qwen.search", {"a": {"rank": 0}}, "qwen: search.a: rank must be greater than"),
        ("qwen.search", {"a": {"rnak": 1}}, "qwen: search.a: there is no setting 'rnak'"),
        ("qwen.search", {"copy": {}}, "qwen: search.copy: that is a baseline's name"),
        ("qwen.losses", ["focal"], "qwen: losses must include cross_entropy"),
        ("alignment.group", 8, "alignment: 35 tasks can't be dealt into groups of 8"),
    ],
)
def test_a_bad_setting_is_refused_by_name(key, value, message):
    with pytest.raises(InputError) as refusal:
        check(overridden({key: value}))
    assert str(refusal.value).startswith(f"params.yaml: {message}")


def test_a_block_of_the_user_s_own_changes_nothing():
    assert check(overridden({"paper.title": "x"})) == check(overridden({}))


def test_an_arm_of_the_ablation_is_compressarc_unless_it_names_a_method():
    arms = {"shallow": {"layers": 1}, "hints": {"hints": 3}}
    with pytest.raises(InputError, match=r"arms\.hints: .* not of compressarc"):
        check(overridden({"ablation.arms": arms}))


def test_numbers_are_read_as_dvc_reads_them(tmp_path):
    (path := tmp_path / "params.yaml").write_bytes("\ufeffrate: 1e-3\r\n".encode())
    assert read_yaml(path) == {"rate": 0.001}
    path.write_text("steps: 1\nsteps: 2\n")
    with pytest.raises(InputError, match="duplicate key"):
        read_yaml(path)


@pytest.mark.parametrize(("stage", "part"), [("baseline", None), ("subspace", "8be77c9e"), ("replica", "1")])
def test_an_unknown_part_is_refused(stage, part):
    with pytest.raises(InputError, match=f"{stage} takes"):
        check(overridden({})).run((stage, part))


def test_results_are_marked_with_their_format_and_a_later_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mark_results()
    assert MARKER.read_bytes() == (ROOT / MARKER).read_bytes()
    MARKER.write_text("2\n")
    with pytest.raises(InputError, match="the format is '2'"):
        check(overridden({})).run(("claims", None))
    assert [path.name for path in MARKER.parent.iterdir()] == ["format"]
