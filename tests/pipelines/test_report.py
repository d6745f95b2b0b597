"""The report's parts. `test_tracked_results.py` makes a whole one."""

import json

import numpy as np
import pandas as pd
import pytest

from arc_diagnostics import within_task_auc
from pipelines.compressarc import calibration
from pipelines.compressarc.calibration import roc
from pipelines.profiles import overridden
from pipelines.report.sections import fill, fill_whole, listed, table
from pipelines.study import check
from pipelines.tables import RESULTS, write_table


@pytest.mark.parametrize("seed", range(5))
def test_the_area_under_a_drawn_curve_is_the_reported_auc(seed):
    random = np.random.default_rng(seed)
    runs = pd.DataFrame({"task": random.integers(4, size=40), "distinct": random.integers(6, size=40)})
    runs["solved"] = (random.random(40) > runs.distinct / 6) & (runs.task > 0)
    across, up = roc([own for _, own in runs.groupby("task")], "distinct")
    expected = within_task_auc(runs.task, runs.distinct, runs.solved)
    assert np.trapezoid(up, across) == pytest.approx(expected, abs=1e-3)


def test_figures_go_into_words():
    figures = {"gain": -0.125, "runs": 1200, "none": None, "gain.interval": [-0.25, 0.5]}
    text = fill("{gain!i:+.1%} of {runs}; {none!i:.2f}; {absent}", figures)
    assert text == "−12.5% (−25.0% to +50.0%) of 1,200; –; –"
    assert fill("{gain!i:+.1p}", figures) == "−12.5 (−25.0 to +50.0)"
    assert fill("{a:.2f} {a:.0%} {b:.2f}", {"a": -0.001, "b": -0.01}) == "0.00 0% −0.01"
    assert fill("{share!c}; {none!c}", {"share": 0.107143, "n": 28}) == "3 of 28; –"
    assert fill("{A1.share!c}", {"A1.share": 0.5, "A1.n": 4, "n": 28}) == "2 of 4"
    assert fill_whole(["{runs} runs", "{runs} or {none}"], figures) == ["1,200 runs"]
    assert [listed(values) for values in ([], ["a"], [1, 2, 3000])] == ["none", "`a`", "1, 2 and 3,000"]
    assert table(["a"], [["b|c"]]).splitlines() == ["| a |", "| --- |", r"| b\|c |"]


def test_the_chance_is_fitted_on_training_tasks_and_checked_on_the_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = {"all": {"split": "arc1/train", "places": [1, 1]}}
    study = check(overridden({"claims.resamples": 50, "baseline.parts": parts, "checkpoints.parts": ["all"]}))

    def fit(evaluation_solved):
        rows = [
            {"split": split, "task": f"{split}{n}", "steps": 7, "diverged": n == 9, "solved": solved(n)}
            | {"confidence": 1 - n / 10, "distinct": 1 + 10 * n}
            for split, solved in (("arc1/train", lambda n: n < 3), ("arc1/eval", evaluation_solved))
            for n in range(10)
        ]
        write_table("baseline/runs", rows, part="all")
        calibration.main(study)
        return json.loads((RESULTS / "calibration/fit.json").read_bytes())

    alike, opposite = fit(lambda n: n < 3), fit(lambda n: n > 5)
    assert alike["coefficients"] == opposite["coefficients"]
    assert (alike["auc"], opposite["auc"], alike["steps"], alike["fitted_on"]) == (1, 0, 7, 9)
    assert alike["brier"] < alike["brier_of_training_rate"] == pytest.approx(2 / 9)
