"""The stages that only read tables: on the tracked ones, and on ones with almost nothing in them."""

import json
import math
import re
import shutil
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import arc_tasks
from arclab.methods import compressarc_records, conditioned
from arclab.methods.ensemble.chance import FIT
from pipelines.checkout import ROOT
from pipelines.profiles import overridden
from pipelines.study import check
from pipelines.tables import RESULTS, TYPES, read_json, read_rows
from program_search import PRIMITIVES

STUDY = check(overridden({}))
DERIVED = {
    "ensemble_fit": ("ensemble_fit/weights.json", "ensemble_fit/arms.csv"),
    "solvers": ("solvers/totals.csv", "solvers/ensemble-arc1-eval.json", "solvers/ensemble-arc2-eval.json"),
    "calibration": ("calibration/fit.json", "calibration/runs.csv"),
    "claims": ("claims.json", "metrics.json", "scores.json", "solve_rates.csv"),
    "digests": tuple(f"digests/{path.name}" for path in (ROOT / RESULTS / "digests").iterdir()),
}


@pytest.fixture(autouse=True)
def in_a_copy_of_the_results(tmp_path, monkeypatch):
    shutil.copytree(ROOT / RESULTS, tmp_path / RESULTS, ignore=shutil.ignore_patterns("model"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def logged(monkeypatch):
    records = {}
    monkeypatch.setattr("arclab.tracking.Tracker.log", lambda self, each: records.update({self.group: each}))
    return records


@pytest.fixture
def misplaced(monkeypatch):
    """The texts that overlap another, or run off their figure, as the figures are saved."""
    found, boxes, draw, save = [], {}, Text.draw, Figure.savefig

    def draw_and_note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes[text] = text.get_window_extent(renderer), text.figure.bbox.padded(1)

    def save_and_look(figure, *arguments, **options):
        boxes.clear()
        figure.canvas.mpl_connect("draw_event", lambda _: (passes.append(dict(boxes)), boxes.clear()))
        passes = []
        save(figure, *arguments, **options)
        last = passes[-1]  # the others only lay the figure out
        found.extend(
            t.get_text() for t, (box, page) in last.items() if page.count_contains(box.corners()) < 4
        )
        pairs = (pair for pair in combinations(last, 2) if last[pair[0]][0].overlaps(last[pair[1]][0]))
        found.extend(text.get_text() for pair in pairs for text in pair)

    monkeypatch.setattr(Text, "draw", draw_and_note)
    monkeypatch.setattr(Figure, "savefig", save_and_look)
    return found


def test_misplaced_text_is_noticed(misplaced):
    figure = Figure(layout="constrained")
    for x, y, words in ((0.5, 0.5, "one"), (0.51, 0.5, "two"), (0.99, 0.1, "outside"), (0.1, 0.9, "fine")):
        figure.text(x, y, words)
    figure.savefig("figure.png")
    assert misplaced == ["outside", "one", "two"]


def changed_by_rerunning(stage, *names):
    files = [RESULTS / name for name in names]
    for file in files:
        file.unlink()
    STUDY.run((stage, None))
    return [file.name for file in files if file.read_bytes() != (ROOT / file).read_bytes()]


@pytest.mark.parametrize("stage", DERIVED)
def test_a_stage_gives_its_tracked_files_again(stage):
    assert changed_by_rerunning(stage, *DERIVED[stage]) == []


def test_the_report_is_the_tracked_one_and_goes_to_the_tracker_with_its_tables(logged, misplaced):
    (RESULTS / "figures" / "of-a-deleted-section.png").touch()
    assert (
        changed_by_rerunning("report", "report.md") == []
    )  # its pictures' bytes depend on Matplotlib's version
    assert misplaced == []
    shown = {RESULTS / name for name in re.findall(r"!\[.*\]\((.*)\)", Path("results/report.md").read_text())}
    sent = {path for record in logged.values() for path in record.pictures.values()}
    assert shown == sent == set(RESULTS.glob("figures/*"))
    assert set(logged["alignment"].tables) == {"sizes", "pairs", "nulls", "runs"}
    assert len(logged["baseline"].tables["runs"]) == 800


def rewrite(pattern, change):
    for path in RESULTS.glob(pattern):
        change(pd.read_csv(path, dtype=TYPES)).to_csv(path, index=False)


def test_the_report_follows_its_tables_and_thresholds_even_with_nothing_to_measure(logged, misplaced):
    """No evaluation task, nothing solved, and every subspace run diverged."""
    for pattern in ("checkpoints/*/*", "quantise/*/*", "subspace/cells/*", "baseline/*/eval*"):
        rewrite(pattern, lambda rows: rows.iloc[:0])
    rewrite("baseline/runs/train*", lambda rows: rows[rows.place <= 3].assign(solved=False))
    rewrite("subspace/runs/*", lambda rows: rows.assign(solved=False, diverged=True, score=math.inf))
    rewrite("trajectory/runs.csv", lambda rows: rows.assign(settled_step=math.nan))
    rewrite("replica/runs.csv", lambda rows: rows.assign(test_changed_cells=math.nan))
    rewrite("alignment/sizes.csv", lambda rows: rows.assign(decoder_parameters=[76069] + [76068] * 799))
    study = check(
        overridden({"claims.resamples": 20, "claims.C1.plan.above": 0.4, "claims.caveat": "Too few."})
    )
    study.run(*((stage, None) for stage in ("calibration", "claims", "report")))

    json.loads((RESULTS / "claims.json").read_bytes(), parse_constant=pytest.fail)
    assert read_json("metrics.json")["verdict"]["L1"] == "contradicted"
    text = (RESULTS / "report.md").read_text()
    titles = {name: title for title, name in re.findall(r"!\[(.*)\]\(figures/(.*).png\)", text)}
    assert titles["solve-rate"].startswith("CompressARC solves 0 of 3 training tasks")
    for name in ("stalled-cells", "distinct-answers", "answers-across-checkpoints", "a-calibrated-chance"):
        assert titles[name] == "Too few runs for a finding."
    assert not any("–" in title for title in titles.values())
    assert misplaced == []
    assert re.search(
        r"### C2.*\s+\*\*Can't be settled here yet.* no runs to judge.* 90 solved runs, and has 0", text
    )
    assert "*Yet* means" in text
    assert re.search(r"### B1.*\s+.* and has 3;[^*]*\n\n#", text)  # no advice follows from so few
    assert re.search(r"### A1.*\s+.*What to do:", text)
    assert re.search(r"### C1.*\s+.* is above 40%;", text)
    assert "that size for 799 of 800 tasks" in text
    assert "> Too few." in text


def test_the_runs_that_were_rounded_and_sampled_are_those_that_solved():
    tables = STUDY.evidence()
    rounded = tables["quantise/roundings"].merge(
        tables["subspace/runs"], on=["task", "seed", "dimension", "scaled"]
    )
    last = tables["checkpoints/checkpoints"].query("step == 2000").merge(tables["baseline/runs"], on="task")
    assert len(rounded) == len(tables["quantise/roundings"])
    assert rounded.solved_y.all()
    assert last.solved_y.all()
    assert rounded.unrounded_score.tolist() == rounded.frozen_score.tolist()
    assert last.score_x.tolist() == last.frozen_score.tolist()


@pytest.mark.parametrize("split", ["arc1/eval", "arc2/eval"])
def test_a_tracked_submission_earns_its_total(split):
    attempts = read_json(f"solvers/ensemble-{split.replace('/', '-')}.json")
    marks = [
        all(
            [list(row) for row in grid] in pair.values()
            for grid, pair in zip(answer, attempts[id], strict=True)
        )
        for id, answer in arc_tasks.load_answers(split).items()
    ]
    total = (
        pd.read_csv(RESULTS / "solvers/totals.csv", index_col=["split", "solver"]).loc[split].loc["ensemble"]
    )
    assert (sum(marks), len(marks)) == (total.solved, total.tasks)


def test_each_primitive_is_used_by_three_design_tasks():
    uses = {row["primitive"]: int(row["tasks"]) for row in read_rows("search/primitives")}
    assert [each.name for each in PRIMITIVES if uses.get(each.name, 0) < 3] == []


def test_the_ensemble_uses_the_tracked_weights():
    assert FIT.read_bytes() == (RESULTS / "ensemble_fit/weights.json").read_bytes()


def test_the_conditioned_solver_uses_the_tracked_weights():
    assert conditioned.FIT.read_bytes() == (RESULTS / "conditioned/weights.json").read_bytes()


def test_the_published_method_s_chance_uses_the_tracked_fit():
    fit = read_json("calibration/fit.json")
    assert json.loads(compressarc_records.FIT.read_bytes()) == {n: fit[n] for n in ("coefficients", "steps")}
