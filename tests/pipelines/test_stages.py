"""What the stages that train write, from real runs at a tiny profile."""

import json
import math
import operator
import shutil
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import arc_tasks
from arc_tasks import InputError
from arclab import Compute, RunSpec, rebuild
from compressarc import DECODER_SIZE, History, Settings, Solution
from pipelines import fingerprints
from pipelines.blocks import own_seed
from pipelines.checkout import ROOT
from pipelines.compressarc import alignment, baseline, checkpoints, quantise, subspace
from pipelines.compressarc.measures import solves, spec_of, summarise, truth_of
from pipelines.profiles import PROFILES, overridden
from pipelines.solvers import conceptarc
from pipelines.study import check, read_yaml
from pipelines.tables import read_rows, write_table
from pipelines.tracked import TrackedLab

TASK, OTHER, STEPS = "6f8cd79b", "8be77c9e", 280  # the first is solved from about step 200 on
TINY = read_yaml(PROFILES / "quick.yaml") | {
    "baseline.parts": {"train": {"split": "arc1/train", "tasks": [TASK, OTHER]}},
    "baseline.steps": STEPS,
    "baseline.milestones": [1, 500],
    "checkpoints.every": 150,
    "subspace.dimensions": [10],
    "subspace.seeds": 1,
    "subspace.steps": STEPS,
    "subspace.error_window": 100,
    "quantise.bits": [16, 1],
    "evolution.generations": 2,
    "evolution.population": 4,
    "evolution.adam_steps": 3,
    "evolution.adam_learning_rate": 1e30,
    "trajectory.dimensions": [10],
    "trajectory.steps": STEPS,
    "alignment.tasks": [TASK, OTHER],
    "alignment.steps": 2,
    "alignment.null_draws": 99,
    "qwen.tasks.pretraining": {"splits": ["arc1/train"], "max_side": 3},
    "qwen.pretraining.steps": 20,
    "qwen.adaptation.steps": 8,
    "qwen.search": {"still": {"learning_rate": 1e-9}, "fast": {"learning_rate": 0.01}},
    "qwen.losses": ["cross_entropy", "wrong_token"],
    "conditioned.steps": [2, 4],
    "ablation.steps": 2,
    "ensemble_check.efforts": [0.0001, 0.001],
}
STUDY, SEED = check(overridden(TINY)), own_seed(arc_tasks.load(TASK))


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipelines.checkout.store", lambda **_: tmp_path_factory.mktemp("store"))
        lab = TrackedLab(Compute(accelerator="cpu", jobs=1))
    with lab:
        yield lab


@pytest.fixture
def lab(shared_lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_MODE", "disabled")
    shared_lab.begin("stage")
    return shared_lab


@pytest.fixture
def run(lab, monkeypatch):
    """Runs stages in a folder of the test's own, but on one store and worker, and gives their tables."""
    monkeypatch.setattr("pipelines.study.TrackedLab", lambda *_, **__: nullcontext(lab))

    def run(*stages):
        STUDY.run(*(step for stage in stages for step in STUDY.steps() if step[0] == stage))
        return STUDY.evidence()

    return run


def test_the_tracked_fingerprints_are_those_of_the_present_code(run):
    shutil.copytree(ROOT / "results/fingerprints", "results/fingerprints")
    run("fingerprints")
    for path in Path("results/fingerprints").iterdir():
        assert path.read_text() == (ROOT / path).read_text()


def test_a_fingerprint_allows_rounding_and_nothing_more():
    assert fingerprints.agree([1.0, [2.0, "a"]], [1.00002, [2.0, "a"]])
    for other in ([1.001, [2.0, "a"]], [1.0, [2.0, "b"]], [1.0, [2.0]], None):
        assert not fingerprints.agree([1.0, [2.0, "a"]], other)


def test_the_search_names_design_tasks_and_gives_only_totals_of_the_check_set(run):
    run("search")
    (design, check), tasks = read_rows("search/efforts"), read_rows("search/design")
    assert (design["set"], check["set"], check["tasks"]) == ("arc1/design", "arc1/check", "4")
    assert int(design["solved"]) == sum(row["solved"] == "True" for row in tasks) > 0
    assert {row["task"] for row in tasks} < {task.id for task in arc_tasks.load_all("arc1/design")}
    assert any(int(row["tasks"]) for row in read_rows("search/primitives"))


def test_the_conditioned_stage_gives_only_totals_and_its_work_against_the_published(run):
    run("conditioned")
    shorter, longer = read_rows("conditioned/check")
    assert list(longer) == (ROOT / "results/conditioned/check.csv").read_text().split()[0].split(",")
    assert 0 < float(shorter["share_of_published_work"]) < float(longer["share_of_published_work"]) < 0.1


def test_the_ensemble_s_stages_fit_on_design_tasks_and_give_only_totals_of_the_check_set(run):
    run("ensemble", "ensemble_fit", "ensemble_check")
    design = {task.id for task in arc_tasks.load_all(["arc1/design", "arc2/design"])}
    assert {row["task"] for row in read_rows("ensemble/candidates", "hints")} < design
    assert [row["arm"] for row in read_rows("ensemble_fit/arms")] == ["hints", "search-alone"]
    (less, more), bands = read_rows("ensemble_check/efforts"), read_rows("ensemble_check/calibration")
    assert float(less["work"]) < float(more["work"])
    assert sum(int(band["right"]) for band in bands) >= int(more["solved"]) > 0


def test_the_joined_submission_scores_what_the_totals_say(run):
    run("evaluation", "conceptarc", "solvers")
    submission = arc_tasks.read_submission("results/solvers/ensemble-arc1-train.json")
    answers = arc_tasks.load_answers("arc1/design")
    right = [all(map(operator.contains, attempts, answers[id])) for id, attempts in submission.items()]
    ensemble, search, network, concepts, *_ = read_rows("solvers/totals")
    assert (concepts["split"], concepts["tasks"], concepts["solved"]) == ("conceptarc", "1", "1")
    assert len(right) == int(ensemble["tasks"]) == 2
    assert sum(right) == int(ensemble["solved"]) >= int(search["first_attempt"]) > 0
    assert float(ensemble["work"]) == pytest.approx(float(search["work"]) + float(network["work"]))


def test_conceptarc_is_refused_unless_its_folder_has_all_its_tasks(lab, tmp_path):
    for source, cause in ((tmp_path / "missing", "missing"), ("arc1/train/ed36ccf7", "has 1 tasks, not 160")):
        with pytest.raises(InputError, match=f"folder `corpus` of https://github.com/.*{cause}"):
            conceptarc.main(conceptarc.Params(source=str(source), tasks=160, effort=1), lab)


def test_only_totals_of_conceptarc_are_logged(lab, logged, tmp_path):
    pairs = [{"input": [[n, 0]], "output": [[0, n]]} for n in (1, 2, 3)]
    (tmp_path / "corpus/Flip").mkdir(parents=True)
    (tmp_path / "corpus/Flip/Secret1.json").write_text(json.dumps({"train": pairs[:2], "test": pairs[2:]}))
    lab.begin("conceptarc")
    conceptarc.main(conceptarc.Params(source="corpus", tasks=1, effort=0.001), lab)
    [score] = logged()
    assert (score.config["sources"], score.summary["solved"], len(score.rows)) == (["conceptarc"], 1, 0)
    assert not [
        path for path in Path("runs").rglob("*") if path.is_file() and b"Secret1" in path.read_bytes()
    ]


def test_the_ablation_sets_each_arm_against_the_first(run):
    run("ablation")
    first, second = read_rows("ablation/arms")
    assert (first["arm"], first["difference"], second["arm"]) == ("conditioned", "", "shallow")
    assert float(second["work"]) < float(first["work"])
    assert float(second["low"]) < float(second["difference"]) < float(second["high"])


def test_the_baseline_solves_a_real_task_and_sets_it_beside_the_authors(run):
    table = run("baseline")
    runs = table["baseline/runs"].set_index("task")
    assert runs.solved.to_dict() == runs.authors_solved.to_dict() == {TASK: True, OTHER: False}
    assert runs.score.tolist() == pytest.approx((runs.kl + 10 * runs.reconstruction).tolist(), rel=1e-5)
    milestones = table["baseline/milestones"].query("task == @TASK")
    assert milestones.set_index("step").solved.to_dict() == {1: False, STEPS: True}


def test_an_evaluation_part_has_its_own_milestones_and_the_true_answer_s_rank(lab):
    part = {"split": "arc1/eval", "tasks": ["be03b35f"]}
    changes = {"baseline.parts": {"train": part}, "baseline.steps": 3, "baseline.eval_milestones": [2, 9]}
    params = check(overridden({**changes, "checkpoints.parts": ["train"]})).baseline
    baseline.main(params, lab, "train")
    rows = read_rows("baseline/milestones", "train")
    assert [(row["step"], row["rank"]) for row in rows] == [("2", "inf"), ("3", "inf")]


def test_the_rank_is_that_of_the_whole_answer():
    # Two test outputs of one cell. The pairs of colours get their votes in the order 11, 22, 12.
    candidates = tuple(bytes([1, 1, first, 1, 1, second]) for first, second in ((1, 2), (2, 2), (1, 1)))
    choices, scores = np.array([[0, 1], [2, 2]]), np.array([[-3.0, -1.0], [-1.5, -1.5]])
    history = History(np.zeros(2), np.zeros(2), choices, scores, candidates, False)
    pairs = ((1, 1), (2, 2), (1, 2), (2, 1))
    truths = [(((first,),), ((second,),)) for first, second in pairs]
    assert [baseline.rank_of(truth, history) for truth in truths] == [1, 2, 3, math.inf]
    assert baseline.rank_of(truths[0], history.until(0)) == math.inf


def test_later_stages_go_on_from_the_same_solved_runs(run):
    table = run("baseline", "checkpoints", "subspace", "quantise")
    run = table["baseline/runs"].iloc[0]
    sampled = table["checkpoints/checkpoints"]
    assert sampled[["task", "step"]].values.tolist() == [[TASK, 150], [TASK, STEPS]]
    assert (sampled.score.iloc[-1], sampled.distinct.iloc[-1]) == (run.frozen_score, run.distinct)

    fine, coarse = table["quantise/roundings"].itertuples()
    assert fine.unrounded_score == run.frozen_score == pytest.approx(fine.score, rel=1e-3)
    assert coarse.score > 1.2 * run.frozen_score
    size = table["subspace/runs"].parameters[0]
    assert 2 * size < fine.file_bytes < 2.1 * size


@pytest.mark.parametrize(
    ("module", "source", "part"), [(checkpoints, "baseline", "train"), (quantise, "subspace", TASK)]
)
def test_a_run_that_no_longer_solves_is_refused_and_nothing_is_written(lab, module, source, part):
    [run] = lab.run_all([RunSpec(arc_tasks.load(TASK), Settings())], steps=2)
    write_table(f"{source}/runs", [{**summarise(run), "solved": True}], part=part)
    name = module.__name__.rpartition(".")[2]
    with pytest.raises(InputError, match=f"task {TASK} as solved, but .* dvc repro -f -s {source}@{part}$"):
        module.main(getattr(STUDY, name), lab, part)
    assert not Path("results", name).exists()


def test_the_sizes_are_the_tracked_ones():
    first = (ROOT / "results/alignment/sizes.csv").read_text().split()[1].split(",")
    assert list(map(str, alignment.sizes(arc_tasks.load(first[0])).values())) == first


def test_the_tables_of_cells_and_steps_add_up_to_those_of_runs(run):
    table = run("subspace", "trajectory")
    runs, cells = table["subspace/runs"], table["subspace/cells"]
    errors = cells[cells.dimension.notna()].groupby("scaled").error_rate.sum() / (7 * 6)
    assert (1 - errors).tolist() == pytest.approx(runs.cell_accuracy[1:].tolist(), abs=1e-5)

    run, steps = table["trajectory/runs"].iloc[0], table["trajectory/steps"].iloc[:STEPS]
    assert steps.loss[-100:].mean() == pytest.approx(run.score, rel=1e-5)
    assert steps.step[steps.cell_accuracy < 1].max() + 1 == run.settled_step
    assert (table["trajectory/cells"].dimension == 10).sum() > 0


def test_every_seed_is_run_in_every_space_and_is_the_task_s_own(lab):
    subspace.main(
        STUDY.subspace.model_copy(update={"dimensions": (10, 20), "seeds": 2, "steps": 1}), lab, TASK
    )
    seeds = STUDY.evidence()["subspace/runs"].seed.value_counts().to_dict()
    assert seeds == {own_seed(arc_tasks.load(TASK), repeat): 5 for repeat in range(2)}


def test_each_repeat_deals_every_task_into_other_groups():
    params = check(overridden({})).alignment
    groups = [frozenset(spec.task.id for spec in group) for group in alignment.groups(params)]
    assert (len(set(groups)), {len(group) for group in groups}) == (21, {5})
    assert Counter(task for group in groups for task in group) == dict.fromkeys(params.tasks, 3)


def test_the_replica_stage_logs_each_stored_run_once(run, logged):
    rows = run("replica", "replica")["replica/runs"]
    assert rows.arm.nunique() == len(rows) == 6
    assert [(each.group, bool(each.points)) for each in logged()] == [("replica", True)] * 12


def test_searches_scale_their_steps_in_the_subspace_and_count_their_passes(run):
    table = run("evolution")
    runs = table["evolution/runs"]
    assert runs[["optimizer", "scaled", "passes"]].values.tolist() == [
        ["es", False, 8],
        ["es", True, 8],
        ["adam", False, 9],
        ["adam", True, 9],
    ]
    assert runs.dimension.notna().tolist() == [False, True, True, True]
    assert runs.diverged.tolist() == [False, False, True, True]


def test_only_a_shared_start_gives_parallel_decoders(run, monkeypatch):
    monkeypatch.setattr(alignment, "sizes", lambda task: {"task": task.id})
    table = run("alignment")
    cosines = table["alignment/pairs"].set_index("start").weight_cosine
    assert abs(cosines["separate"]) < 0.1
    assert cosines["shared"] > 0.9
    starts = table["alignment/runs"].start.value_counts().to_dict()
    assert starts == dict.fromkeys(("separate", "shared", "consensus", "random"), 2)


def test_with_two_tasks_the_consensus_start_is_the_others_trained_decoder(lab):
    tasks = arc_tasks.load_all([OTHER, TASK])
    specs = [
        RunSpec(task, Settings(seed=seed, decoder_seed=2)) for task, seed in zip(tasks, (1, 0), strict=True)
    ]
    runs = lab.run_all(specs, steps=2)
    name, spec = next(alignment.left_out(runs, alignment.decoders(runs)[1], seed=0))
    assert (name, spec.task) == ("consensus", tasks[0])
    start = rebuild(spec)[1]().detach()[:DECODER_SIZE]
    np.testing.assert_allclose(start, runs[1].coordinates[:DECODER_SIZE], atol=1e-6)


def test_the_losses_are_compared_on_other_tasks_than_the_search_used_beside_two_baselines(run):
    table = run("qwen_pretrain", "qwen_search", "qwen_adapt", "wrong_token_search", "wrong_token")
    assert set(table["wrong_token/runs"].model) == {"results/qwen_pretrain/model"}
    assert table["wrong_token/runs"].arm.tolist() == table["qwen_adapt/runs"].arm.tolist()
    search, runs = table["qwen_search/runs"], table["qwen_adapt/runs"]
    means = search.groupby("arm").log_likelihood.mean()
    assert means["fast"] > means["still"] == pytest.approx(means["unadapted"], rel=1e-4)
    assert runs.arm.tolist() == ["copy", "unadapted", "cross_entropy", "wrong_token"]
    assert set(runs.task).isdisjoint(search.task)
    copies = runs[runs.arm == "copy"]
    assert not copies.solved_any.any()
    assert copies.log_likelihood.isna().all()
    assert (runs.log_likelihood.dropna() < 0).sum() == 3


def test_diverged_runs_are_rows_that_say_so(lab):
    subspace.main(STUDY.subspace.model_copy(update={"learning_rate": 1.23456789e30}), lab, TASK)
    quantise.main(STUDY.quantise, lab, TASK)

    runs = STUDY.evidence()["subspace/runs"]
    outcomes = runs[["diverged", "solved", "score", "cell_accuracy", "distinct", "holds"]]
    assert outcomes.values.tolist() == [[True, False, math.inf, 0, 100, False]] * 3
    assert not read_rows("subspace/cells", TASK)
    assert not read_rows("quantise/roundings", TASK)
    settings = Settings(seed=SEED, subspace=10, scale_steps=True, learning_rate=1.23456789e30)
    assert spec_of(read_rows("subspace/runs", TASK)[-1]) == RunSpec(arc_tasks.load(TASK), settings)


def test_a_diverged_decoder_leaves_the_others_rows(lab, monkeypatch):
    def run_all(specs, steps):
        rates = [1e30, 0.01] * 2
        wild = [RunSpec(s.task, s.settings, learning_rate=rate) for s, rate in zip(specs, rates, strict=True)]
        return TrackedLab.run_all(lab, wild, steps=steps)

    monkeypatch.setattr(lab, "run_all", run_all)
    monkeypatch.setattr(alignment, "sizes", lambda task: {"task": task.id})
    alignment.main(STUDY.alignment, lab)
    table = STUDY.evidence()
    assert table["alignment/runs"].diverged.tolist() == [True, False, True, False]
    assert table["alignment/pairs"].diverged.all()
    assert table["alignment/nulls"].mean_cosine.isna().all()


def test_a_task_that_both_public_sets_have_is_judged_by_its_own_answers():
    for name in ("arc1/12997ef3", "arc2/12997ef3"):
        assert truth_of(arc_tasks.load(name)) == arc_tasks.load_answers(name)["12997ef3"]


def test_one_attempt_must_have_every_output_right():
    a, b, wrong = ((1,),), ((2,),), ((0,),)
    assert solves(Solution(((wrong, a), (wrong, b)), (0.6, 0.4)), (a, b))
    assert not solves(Solution(((a, wrong), (wrong, b)), (0.6, 0.4)), (a, b))


def test_a_claims_run_is_logged_once_and_a_held_out_task_only_with_its_curves(lab, logged):
    lab.begin("stage")
    specs = [RunSpec(arc_tasks.load(id), Settings(seed=5)) for id in (OTHER, TASK)]
    run, _ = lab.run_all(specs, steps=5)
    lab.run_all(specs, steps=5, sample_every=3)

    runs = {each.config["task"]: each for each in logged()}
    assert [(each.group, each.kind, len(each.files)) for each in logged()] == [("stage", "train", 1)] * 2
    assert runs[OTHER].summary["score"] == summarise(run)["score"]
    assert runs[OTHER].points[0]["loss"] == pytest.approx(run.history.loss.mean())
    [drawn] = Path("runs/pictures/stage").glob(f"{OTHER}-*")
    assert [each.read_bytes() for each in Path("runs/wandb").glob("*run-*/**/*.png")] == [drawn.read_bytes()]
    assert "loss" in runs[TASK].summary
    assert runs[TASK].summary.keys().isdisjoint(("solved", "score", "cell_accuracy"))


def test_a_solvers_stage_logs_only_totals_of_the_check_set(run, logged):
    run("conditioned", "ablation", "search")
    scores = logged("score")
    held_out = [each for each in scores if "arc1/check" in each.config["sources"]]
    assert [each.group for each in held_out] == ["conditioned", "conditioned", "search"]
    assert [each.summary["solved"] for each in held_out[:2]] == [
        int(row["solved"]) for row in read_rows("conditioned/check")
    ]
    assert {each.group for each in logged("train")} == {"ablation", "conditioned"}  # on design tasks
    assert [len(each.rows) for each in scores] == [(e not in held_out) * e.config["tasks"] for e in scores]
    [design] = [
        each for each in scores if (each.group, each.config["sources"]) == ("search", ["arc1/design"])
    ]
    tabled = {row["task"]: row["solved"] == "True" for row in read_rows("search/design")}
    assert {row["task"]: row["verdict"] == "right" for row in design.rows} == tabled
    written = b"".join(path.read_bytes() for path in Path("runs/wandb").rglob("*") if path.is_file())
    assert not [task.id for task in arc_tasks.load_all("arc1/check") if task.id.encode() in written]


def test_the_pretraining_stage_logs_each_step_once(run, logged, lab, monkeypatch, tmp_path):
    monkeypatch.setattr(lab, "folder", tmp_path)
    run("qwen_pretrain")
    run("qwen_pretrain")
    [found] = logged()
    assert (found.group, found.config["settings.steps"], found.config["shape"]["layers"]) == (
        "qwen_pretrain",
        20,
        2,
    )
    tabled = [float(row["loss"]) for row in read_rows("qwen_pretrain/curve")]
    assert [point["loss"] for point in found.points] == pytest.approx(tabled)


@pytest.mark.parametrize("asked", [{}, {"upload": True}])
def test_nothing_is_uploaded_until_the_params_ask(asked, tmp_path, monkeypatch):
    uploads = []
    shutil.copytree(ROOT / "results", tmp_path / "results", ignore=shutil.ignore_patterns("model"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("arclab.tracking.Tracker.__init__", lambda *_, group, upload: uploads.append(upload))
    monkeypatch.setattr("arclab.tracking.Tracker.log", lambda *_: None)
    monkeypatch.setattr("pipelines.compressarc.trajectory.main", lambda lab: None)
    monkeypatch.setattr("pipelines.report.report.write_picture", lambda path, *_, **__: None)
    check(overridden(asked)).run(("trajectory", None), ("report", None))
    assert len(uploads) > 1
    assert set(uploads) == {bool(asked)}
