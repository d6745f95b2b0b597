"""Every stage on real runs, at a profile far smaller than the quick one, and then the claims."""

import json
import math
import operator
import re
import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import arc_tasks
from arclab import Compute, Lab, RunSpec, rebuild
from arclab.adapting import AdaptationLab
from compressarc import DECODER_SIZE, History, Settings, Solution
from pipelines import alignment, baseline, fingerprints, quantise, subspace
from pipelines.__main__ import run_stage
from pipelines.frames import read_table
from pipelines.measures import solves, spec_of, summarise
from pipelines.params.study import STAGES, TABLE_STAGES, check, read_yaml
from pipelines.profiles import PROFILES, ROOT, overridden, summary
from pipelines.tables import read_rows
from pipelines.tracked import TrackedLab

TASK, OTHER, STEPS = "6f8cd79b", "8be77c9e", 280  # the first is solved from about step 200 on
TINY = read_yaml(PROFILES / "quick.yaml") | {
    "baseline.parts": {"train": {"split": "arc1/train", "tasks": [TASK, OTHER]}},
    "baseline.steps": STEPS,
    "baseline.milestones": [1, 500],
    "checkpoints.every": 150,
    "subspace.dimensions": [10],
    "subspace.steps": STEPS,
    "quantise.bits": [16, 1],
    "evolution.generations": 2,
    "evolution.population": 4,
    "evolution.adam_steps": 3,
    "evolution.adam_learning_rate": 1e30,
    "trajectory.dimensions": [10],
    "trajectory.steps": STEPS,
    "alignment.tasks": [TASK, OTHER],
    "alignment.steps": 2,
    "replica.tasks": 1,
    "replica.steps": 2,
    "qwen.pretraining.steps": 20,
    "qwen.adaptation.steps": 8,
    "qwen.search": {"still": {"learning_rate": 1e-9}, "fast": {"learning_rate": 0.01}},
    "qwen.losses": ["cross_entropy", "wrong_token"],
    "ablation.steps": 2,
    "claims.resamples": 20,
}
STUDY = check(overridden(TINY))


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    """Makes a stage's lab. All share one store, and one worker for each method."""
    store, compute = tmp_path_factory.mktemp("store"), Compute(accelerator="cpu", jobs=1)

    def make(stage):
        lab = TrackedLab(stage, compute)
        lab.compressing, lab.adapting = compressing, adapting
        return lab

    with Lab(store, compute) as compressing, AdaptationLab(store, compute) as adapting:
        yield make


@pytest.fixture(scope="module")
def measured(tracked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("WANDB_MODE", "disabled")
        shutil.copytree(ROOT / "results/fingerprints", "results/fingerprints")
        for stage in STAGES:
            if stage in TABLE_STAGES:
                run_stage(STUDY, stage)
            else:
                module = import_module(f"pipelines.{stage}")
                for part in [[part] for part in STUDY.parts(stage)] or [[]]:
                    module.main(STUDY.section(stage), tracked(stage), *part)
    return folder


@pytest.fixture
def table(measured, monkeypatch):
    monkeypatch.chdir(measured)
    return lambda name: read_table(name, STUDY.parts(name.split("/")[0]))


@pytest.fixture
def lab(tracked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tracked("stage")


def test_the_stages_write_what_dvc_expects_and_no_more(measured):
    stages = read_yaml(Path(baseline.__file__).parents[1] / "dvc.yaml")["stages"]
    expected = set()
    for name, stage in stages.items():
        stage = stage.get("do", stage)
        [part] = STUDY.parts(name) or [""]
        for [path] in (*stage["outs"], *stage.get("metrics", ())):
            expected.add(path.replace("${key}", part).replace("${item}", part))
    written = {path.relative_to(measured) for path in measured.glob("results/**/*.*")}
    assert {str(path.parent) if str(path.parent) in expected else str(path) for path in written} == expected


def test_the_tracked_fingerprints_are_those_of_the_present_code(measured):
    for path in (ROOT / "results/fingerprints").iterdir():
        assert (measured / "results/fingerprints" / path.name).read_text() == path.read_text()


def test_a_fingerprint_allows_rounding_and_nothing_more():
    assert fingerprints.agree([1.0, [2.0, "a"]], [1.00002, [2.0, "a"]])
    for other in ([1.001, [2.0, "a"]], [1.0, [2.0, "b"]], [1.0, [2.0]], None):
        assert not fingerprints.agree([1.0, [2.0, "a"]], other)


def test_the_search_names_design_tasks_and_gives_only_totals_of_the_check_set(measured, monkeypatch):
    monkeypatch.chdir(measured)
    (design, check), tasks = read_rows("search/efforts"), read_rows("search/design")
    assert (design["set"], check["set"], check["tasks"]) == ("arc1/design", "arc1/check", "4")
    assert int(design["solved"]) == sum(row["solved"] == "True" for row in tasks) > 0
    assert {row["task"] for row in tasks} < {task.id for task in arc_tasks.load_all("arc1/design")}
    assert any(int(row["tasks"]) for row in read_rows("search/primitives"))


def test_the_conditioned_stage_gives_only_totals_and_its_work_against_the_published(measured, monkeypatch):
    monkeypatch.chdir(measured)
    shorter, longer = read_rows("conditioned/check")
    assert "task" not in longer
    assert 0 < float(shorter["share_of_published_work"]) < float(longer["share_of_published_work"]) < 0.1


def test_the_ensemble_s_stages_fit_on_design_tasks_and_give_only_totals_of_the_check_set(
    measured, monkeypatch
):
    monkeypatch.chdir(measured)
    design = {task.id for task in arc_tasks.load_all(["arc1/design", "arc2/design"])}
    assert {row["task"] for row in read_rows("ensemble/candidates", "hints")} < design
    assert [row["arm"] for row in read_rows("ensemble_fit/arms")] == ["hints", "search-alone"]
    (less, more), bands = read_rows("ensemble_check/efforts"), read_rows("ensemble_check/calibration")
    assert float(less["work"]) < float(more["work"])
    assert sum(int(band["right"]) for band in bands) >= int(more["solved"]) > 0


def test_the_joined_submission_scores_what_the_totals_say(measured, monkeypatch):
    monkeypatch.chdir(measured)
    submission = arc_tasks.read_submission("results/solvers/ensemble-arc1-train.json")
    answers = arc_tasks.load_answers("arc1/design")
    right = [all(map(operator.contains, attempts, answers[id])) for id, attempts in submission.items()]
    ensemble, search, network = read_rows("solvers/totals")
    assert len(right) == int(ensemble["tasks"]) == 2
    assert sum(right) == int(ensemble["solved"]) >= int(search["first_attempt"]) > 0
    assert float(ensemble["work"]) == pytest.approx(float(search["work"]) + float(network["work"]))


def test_the_ablation_sets_each_arm_against_the_first(measured, monkeypatch):
    monkeypatch.chdir(measured)
    first, second = read_rows("ablation/arms")
    assert (first["arm"], first["difference"], second["arm"]) == ("conditioned", "", "shallow")
    assert float(second["work"]) < float(first["work"])
    assert float(second["low"]) < float(second["difference"]) < float(second["high"])


def test_the_baseline_solves_a_real_task_and_sets_it_beside_the_authors(table):
    runs = table("baseline/runs").set_index("task")
    assert runs.solved.to_dict() == runs.authors_solved.to_dict() == {TASK: True, OTHER: False}
    assert runs.score.tolist() == pytest.approx((runs.kl + 10 * runs.reconstruction).tolist(), rel=1e-5)
    milestones = table("baseline/milestones").query("task == @TASK")
    assert milestones.set_index("step").solved.to_dict() == {1: False, STEPS: True}


def test_an_evaluation_part_has_its_own_milestones_and_the_true_answer_s_rank(lab):
    part = {"split": "arc1/eval", "places": [1, 1]}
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


def test_later_stages_go_on_from_the_same_solved_runs(table):
    run = table("baseline/runs").iloc[0]
    sampled = table("checkpoints/checkpoints")
    assert sampled[["task", "step"]].values.tolist() == [[TASK, 150], [TASK, STEPS]]
    assert (sampled.score.iloc[-1], sampled.distinct.iloc[-1]) == (run.frozen_score, run.distinct)

    fine, coarse = table("quantise/roundings").itertuples()
    assert fine.unrounded_score == run.frozen_score == pytest.approx(fine.score, rel=1e-3)
    assert coarse.score > 1.2 * run.frozen_score
    size = table("subspace/runs").parameters[0]
    assert 2 * size < fine.file_bytes < 2.1 * size


def test_the_tables_of_cells_and_steps_add_up_to_those_of_runs(table):
    runs, cells = table("subspace/runs"), table("subspace/cells")
    assert len(runs) == 3  # ten directions solve nothing, so no seed is repeated
    errors = cells[cells.dimension.notna()].groupby("scaled").error_rate.sum() / (7 * 6)
    assert (1 - errors).tolist() == pytest.approx(runs.cell_accuracy[1:].tolist(), abs=1e-5)

    run, steps = table("trajectory/runs").iloc[0], table("trajectory/steps").iloc[:STEPS]
    assert steps.loss[-100:].mean() == pytest.approx(run.score, rel=1e-5)
    assert steps.step[steps.cell_accuracy < 1].max() + 1 == run.settled_step


def test_more_seeds_are_run_at_the_smallest_dimension_that_solved(lab, monkeypatch):
    asked = []

    def run_all(specs, steps):
        asked.append([(s.settings.seed, s.settings.subspace, s.settings.scale_steps) for s in specs])
        return (
            TrackedLab.run_all(lab, specs[:1], steps=STEPS) * len(specs) if len(asked) > 1 else sweep(specs)
        )

    def sweep(specs):
        solved, unsolved = TrackedLab.run_all(lab, [specs[0], specs[1]], steps=STEPS)
        solving = {(None, False), (30, False), (20, True)}
        return [
            replace(solved if (s.settings.subspace, s.settings.scale_steps) in solving else unsolved, spec=s)
            for s in specs
        ]

    monkeypatch.setattr(lab, "run_all", run_all)
    subspace.main(STUDY.subspace.model_copy(update={"dimensions": (10, 30, 20), "seeds": (0, 5)}), lab, TASK)
    assert asked[1] == [(5, 20, False), (5, 20, True)]


def test_searches_scale_their_steps_in_the_subspace_and_count_their_passes(table):
    runs = table("evolution/runs")
    assert runs[["optimizer", "scaled", "passes"]].values.tolist() == [
        ["es", False, 8],
        ["es", True, 8],
        ["adam", False, 9],
        ["adam", True, 9],
    ]
    assert runs.dimension.notna().tolist() == [False, True, True, True]
    assert runs.diverged.tolist() == [False, False, True, True]


def test_only_a_shared_start_gives_parallel_decoders(table):
    cosines = table("alignment/pairs").set_index("start").weight_cosine
    assert abs(cosines["separate"]) < 0.1
    assert cosines["shared"] > 0.9
    starts = table("alignment/runs").start.value_counts().to_dict()
    assert starts == dict.fromkeys(("separate", "shared", "consensus", "random"), 2)


def test_with_two_tasks_the_consensus_start_is_the_others_trained_decoder(lab):
    tasks = arc_tasks.load_all([OTHER, TASK])
    specs = [
        RunSpec(task, Settings(seed=seed, decoder_seed=2)) for task, seed in zip(tasks, (1, 0), strict=True)
    ]
    runs = lab.run_all(specs, steps=2)
    name, spec = next(alignment.left_out(runs, alignment.displacements(runs), seed=0))
    assert (name, spec.task) == ("consensus", tasks[0])
    start = rebuild(spec)[1]().detach()[:DECODER_SIZE]
    np.testing.assert_allclose(start, runs[1].coordinates[:DECODER_SIZE], atol=1e-6)


def test_the_losses_are_compared_on_other_tasks_than_the_search_used_beside_two_baselines(table):
    search, runs = table("qwen_search/runs"), table("qwen_adapt/runs")
    means = search.groupby("arm").log_likelihood.mean()
    assert means["fast"] > means["still"] == pytest.approx(means["unadapted"], rel=1e-4)
    assert runs.arm.tolist() == ["copy", "unadapted", "cross_entropy", "wrong_token"] * 2
    assert set(runs.task).isdisjoint(search.task)
    copies = runs[runs.arm == "copy"]
    assert not copies.solved_any.any()
    assert copies.log_likelihood.isna().all()
    assert (runs.log_likelihood.dropna() < 0).sum() == 6


def test_diverged_runs_are_rows_that_say_so(lab):
    subspace.main(STUDY.subspace.model_copy(update={"learning_rate": 1.23456789e30}), lab, TASK)
    quantise.main(STUDY.quantise, lab, TASK)

    runs = read_table("subspace/runs", [TASK])
    outcomes = runs[["diverged", "solved", "score", "cell_accuracy", "distinct", "holds"]]
    assert outcomes.values.tolist() == [[True, False, math.inf, 0, 100, False]] * 3
    assert read_table("subspace/cells", [TASK]).empty
    assert read_table("quantise/roundings", [TASK]).empty
    settings = Settings(subspace=10, scale_steps=True, learning_rate=1.23456789e30)
    assert spec_of(read_rows("subspace/runs", TASK)[-1]) == RunSpec(arc_tasks.load(TASK), settings)


def test_a_diverged_decoder_leaves_the_others_rows(lab, monkeypatch):
    def run_all(specs, steps):
        wild = [replace(s, settings=replace(s.settings, learning_rate=1e30)) for s in specs[:1]]
        return TrackedLab.run_all(lab, [*wild, *specs[1:]], steps=steps)

    monkeypatch.setattr(lab, "run_all", run_all)
    monkeypatch.setattr(alignment, "sizes", lambda task: {"task": task.id})
    alignment.main(STUDY.alignment, lab)
    assert read_table("alignment/runs").diverged.tolist() == [True, False, True, False]
    assert read_table("alignment/pairs").diverged.all()
    assert read_table("alignment/nulls").mean_cosine.isna().all()


def test_one_attempt_must_have_every_output_right():
    a, b, wrong = ((1,),), ((2,),), ((0,),)
    assert solves(Solution(((wrong, a), (wrong, b)), (0.6, 0.4)), (a, b))
    assert not solves(Solution(((a, wrong), (wrong, b)), (0.6, 0.4)), (a, b))


def test_the_claims_are_strict_json_and_the_summary_names_what_was_solved(measured):
    text = (measured / "results/claims.json").read_text()
    claims = json.loads(text, parse_constant=pytest.fail)
    assert len(claims) == 21
    assert (claims["L1"]["n"], claims["L1"]["verdict"]) == (800, "reproduced")
    assert json.loads((measured / "results/metrics.json").read_bytes())["B1"] == 0.5

    said = summary(measured, STUDY)
    assert f"Solved 1 of 2 real ARC tasks in {STEPS} steps: {TASK}\n" in said
    assert "no evidence" in said


def test_the_report_has_every_claim_and_its_links_lead_somewhere(measured):
    text = (measured / "results/report.md").read_text()
    claims = json.loads((measured / "results/claims.json").read_bytes())
    rows = re.findall(r"^\| \[(\w+)\]\(#([\w-]+)\) .* \| \**([a-z ]+)\** \|$", text, re.MULTILINE)
    assert [(id, verdict) for id, _, verdict in rows] == [(id, c["verdict"]) for id, c in claims.items()]
    headings = {title.lower().replace(" ", "-") for title in re.findall("^## (.*)", text, re.MULTILINE)}
    assert {anchor for _, anchor, _ in rows} <= headings
    pictures = {measured / "results" / path for path in re.findall(r"!\[.*\]\((.*)\)", text)}
    assert pictures == set(measured.glob("results/figures/*"))
    assert "no evidence on the claims" in text
    assert "small-scale result" in text


def test_a_changed_table_changes_the_verdicts_and_the_report_which_go_to_the_tracker(
    measured, tmp_path, monkeypatch
):
    logged = {}
    monkeypatch.setattr(
        "arclab.tracking.Tracker.log", lambda self, record: logged.update({self.group: record})
    )
    shutil.copytree(measured / "results", tmp_path / "results")
    monkeypatch.chdir(tmp_path)
    sizes = Path("results/alignment/sizes.csv")
    sizes.write_text(sizes.read_text().replace(",76068", ",76069", 1))
    run_stage(STUDY, "claims")
    run_stage(STUDY, "report")
    assert json.loads(Path("results/claims.json").read_bytes())["L1"]["verdict"] == "not reproduced"
    assert "76,068 parameters in 799 of 800 tasks" in Path("results/report.md").read_text()

    solvers = {"conditioned", "ablation", "search", "ensemble", "ensemble_fit", "ensemble_check"}
    solvers |= {"evaluation", "solvers"}
    assert set(logged) == set(STAGES) - {"claims", "report", "fingerprints", *solvers}
    assert logged["alignment"].tables["sizes"].decoder_parameters[0] == 76069
    sent = {path for record in logged.values() for path in record.pictures.values()}
    assert sent == set(Path("results/figures").iterdir())


def test_a_run_is_drawn_once_and_offered_to_the_tracker(lab, monkeypatch):
    logged = []
    monkeypatch.setattr(
        "arclab.tracking.Tracker.log", lambda self, record: logged.append((self.group, record))
    )
    [run] = lab.run_all([RunSpec(arc_tasks.load(TASK))], steps=STEPS)
    lab.run_all([run.spec], steps=STEPS, sample_every=150)
    lab.publish()

    (group, record), (_, again) = logged
    assert (group, record.key) == ("stage", again.key)
    assert list(Path("runs/pictures/stage").iterdir()) == [record.pictures["picture"]]
    assert (record.config["task"], record.summary["score"]) == (TASK, summarise(run)["score"])
    assert np.array_equal(record.curves["loss"], run.history.loss)
