"""`arclab inspect`: what it reads from the store, and what it writes. `test_browser.py` opens its pages."""

import html
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import arc_tasks
import qwen_adapter
from arc_tasks import Candidate, Prediction
from arclab import Lab, RunSpec
from arclab.execution.details import Details, Trace
from arclab.execution.store import Store
from arclab.methods import METHODS, ConditionedMethod, SearchMethod
from arclab.methods.network_details import _slices
from arclab.methods.traces import titled
from arclab.pages import timeline
from compressarc import History, Settings

SEARCH = ("--method", "search", "--effort", 0.05)
NETWORK = ("--method", "compressarc")
TRAINING, LATENTS, PROGRAMS = "Through training", "What the latents hold", "Programs, step by step"
EACH_KL = "KL of each latent"


def words(pattern="*/*.html"):
    """The text of the only page that matches."""
    [path] = Path("out/pages").glob(pattern)
    return html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", path.read_text("utf-8"), flags=re.S))


def sections(text):
    return [title for title in (TRAINING, EACH_KL, LATENTS, PROGRAMS) if title in text]


def stored():
    return {path: path.read_bytes() for path in Path("out").glob(".runs/*/*") if path.name != "lock"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((*NETWORK, "--steps", 3), [TRAINING, EACH_KL, LATENTS]),
        (
            (*NETWORK, "--steps", 2, "--subspace", 8, "--bits", 4, "--optimizer", "es"),
            [TRAINING, EACH_KL, LATENTS],
        ),
        (("--method", "conditioned", "--steps", 3), [TRAINING, EACH_KL, LATENTS]),
        (SEARCH, [PROGRAMS]),
        (("--method", "recolour.py:Recolour", "--steps", 5), [TRAINING]),
        (("--method", "qwen", "--model", "model", "--steps", 2, "--views", 1, "--device", "cpu"), [TRAINING]),
    ],
    ids=["compressarc", "packed", "conditioned", "search", "own", "qwen"],
)
def test_a_page_has_what_its_run_has_and_nothing_is_solved(
    arclab, saves, tiny_file, manual_files, options, expected
):
    manual_files()
    if "qwen" in options:
        shape = qwen_adapter.Shape(
            hidden=24, intermediate=32, layers=1, heads=2, key_value_heads=1, head_size=8, stride=4
        )
        qwen_adapter.save(qwen_adapter.create(shape), "model")
    assert arclab("solve", tiny_file, *options).status == 0
    before = stored(), len(saves)
    done = arclab("inspect", tiny_file, *options, "--jobs", 1)
    assert (done.status, done.out, done.err) == (0, "Wrote 1 page. Open out/pages/index.html\n", "")
    assert (stored(), len(saves)) == before
    assert (sections(words()), "Attempt 1" in words()) == (expected, True)


def test_it_has_the_options_of_solve(arclab):
    solve, inspect = (arclab(name, "--help").out.partition("Options:")[2] for name in ("solve", "inspect"))
    assert (solve, "--effort" in solve) == (inspect, True)


def test_no_run_is_one_line_that_names_the_runs_there_are(arclab, saves, tiny_file):
    done = arclab("inspect", tiny_file)
    assert (done.status, done.err.count("\n"), Path("out").exists()) == (2, 1, False)
    arclab("solve", tiny_file, *SEARCH)
    done = arclab("inspect", tiny_file)
    assert (done.status, "(stored: search effort=0.05)" in done.err) == (2, True)
    done = arclab("inspect", "0d3d703e", tiny_file, "007bbfb7", *SEARCH)
    assert (done.status, "for task '0d3d703e' and 1 other;" in done.err) == (1, True)
    assert (sections(words()), len(saves)) == ([PROGRAMS], 1)


def test_a_file_in_the_place_of_the_pages_is_refused_and_kept(arclab, tiny_file):
    arclab("solve", tiny_file, *SEARCH)
    Path("out/pages").write_text("mine")
    done = arclab("inspect", tiny_file, *SEARCH)
    assert (done.status, done.err.count("\n"), Path("out/pages").read_text()) == (2, 1, "mine")


@pytest.mark.parametrize("method", ["compressarc", "conditioned"])
def test_a_freed_run_says_what_is_missing(arclab, tiny_file, method):
    arclab("solve", tiny_file, "--method", method, "--steps", 3)
    arclab("store", "free")
    assert arclab("inspect", tiny_file, "--method", method, "--steps", 3).status == 0
    assert sections(words()) == [TRAINING, EACH_KL]
    assert "The latents need the weights after step 3, which aren't stored" in words()


def test_a_run_of_release_0_1_is_shown_and_gains_each_latent_s_kl_as_it_goes_on(arclab, saves, tiny_file):
    shutil.copytree(Path(__file__).parent / "earlier/store_0.1", "out/.runs")
    options = (tiny_file, *NETWORK, "--subspace", 8, "--backend", "torch", "--steps")
    assert arclab("inspect", *options, 3).status == 0
    assert (sections(words()), "KL isn't known up to step 3" in words()) == ([TRAINING, LATENTS], True)
    shutil.rmtree("out/pages")
    arclab("solve", *options, 5)
    arclab("inspect", *options, 5)
    assert (saves, sections(words())) == ([(3, 5)], [TRAINING, EACH_KL, LATENTS])
    assert "KL isn't known up to step 3" in words()


def test_unfinished_runs_and_absent_seeds_are_named(arclab, tiny_file):
    arclab("solve", tiny_file, *NETWORK, "--steps", 2)
    assert arclab("inspect", tiny_file, *NETWORK, "--seeds", 2).status == 0
    for part in ("status: stopped", "steps: 2 of 2,000", "Only 1 of the 2 seeds", LATENTS):
        assert part in words()


def test_a_diverged_run_and_an_all_black_task_have_pages(arclab, tiny_file):
    Path("black.json").write_text(
        json.dumps({"train": [{"input": [[0]], "output": [[0]]}], "test": [{"input": [[0]]}]})
    )
    options = (tiny_file, "black.json", *NETWORK, "--steps", 30, "--learning-rate", 1e6)
    arclab("solve", *options)
    assert arclab("inspect", *options).status == 0
    assert ("status: diverged" in words("*/tiny.html"), TRAINING in words("*/tiny.html")) == (True, True)
    assert ("status: all black" in words("*/black.html"), "answer unknown" in words("*/black.html")) == (
        True,
        True,
    )


def test_the_index_lists_the_pages_that_are_there(arclab, tiny_file):
    for options in (SEARCH, ("--method", "search", "--effort", 0.02), SEARCH):
        arclab("solve", tiny_file, *options)
        arclab("inspect", tiny_file, *options)
    assert re.findall(r"effort=[\d.]+", words("index.html")) == ["effort=0.02", "effort=0.05"]
    for page in Path("out/pages").glob("*/*.html"):
        page.write_text("<p>Someone else's page")
    arclab("inspect", tiny_file, *SEARCH)
    assert re.findall(r"effort=[\d.]+", words("index.html")) == ["effort=0.05"]


def test_a_search_stores_its_programs_steps_beside_its_answer(saves, tmp_path):
    task = arc_tasks.load("00d62c1b")
    with Lab(tmp_path) as lab:
        [result] = lab.solve(SearchMethod(effort=0.1), [task])
    records, attempt = lab.records(result.runs[0].spec), result.prediction.candidates[0][0]
    best, *others = records.details().programs
    assert ("\n".join(best.lines), len(others)) == (attempt.evidence["program"], 2)
    assert [len(grids) for grids in best.grids] == [len(best.lines)] * 6
    last = [tuple(map(tuple, grids[-1])) for grids in best.grids]
    assert last == [*(example.output for example in task.demonstrations), attempt.grid]
    assert result._repr_html_().count("<svg") == len(task.grids) + 4

    records.folder.remove("programs")
    assert (records.run().finished, len(records.details().missing)) == (True, 1)


def test_a_program_that_stops_early_says_where(arclab, tiny_file, monkeypatch):
    arclab("solve", tiny_file, *SEARCH)
    trace = Trace(["first", "second"], [[((1,),)]] * 3)
    monkeypatch.setattr(SearchMethod.records, "details", lambda _: Details(programs=[trace]))
    arclab("inspect", tiny_file, *SEARCH)
    assert words().count("Line 2 makes no sense of this input.") == 3


@pytest.mark.parametrize("method", ["compressarc", "conditioned"])
def test_a_page_s_steps_and_counts_are_those_of_the_history(arclab, method):
    options = ("6f8cd79b", "--method", method, "--steps", 60, "--seeds", 2, "--set", "layers=1")
    for command in ("solve", "inspect"):
        assert arclab(command, *options).status == 0
    task, settings = arc_tasks.load("6f8cd79b"), METHODS[method](steps=60, layers=1)
    with Lab("out/.runs") as lab:
        [result] = lab.stored([RunSpec(task, settings)], seeds=2)
    records = [lab.records(run.spec) for run in result.runs]
    histories, details = [each.history() for each in records], records[0].details()
    leaders = details.answers["Leader of the vote"]
    assert leaders[len(histories[0])] == (result.runs[0].prediction.attempts[0][0],)
    changes = [n for n in leaders if leaders[n] != leaders.get(n - 1)]
    stops = timeline.stops_of(details, leaders[changes[-1]])
    assert {*changes} <= {*stops}
    assert timeline.first_right(leaders, leaders[changes[-1]]) in changes

    best = (result.prediction.attempts[0][0],)
    step, seed = min(
        (n, seed)
        for seed, history in enumerate(histories)
        for n, both in enumerate(zip(history.guesses("sample"), history.guesses("average"), strict=True), 1)
        if best in both
    )
    assert re.search(r"first guessed: (step \d+ of seed \d)", words())[1] == f"step {step} of seed {seed}"
    assert words().count("Seed 1") == 1 + len(task.demonstrations)
    assert f"Loss = 1 × KL + {settings.reconstruction_weight:g} × reconstruction" in words()


def test_a_candidate_s_rank_is_out_of_all_that_were_guessed(arclab, tiny_file):
    options = (*NETWORK, "--steps", 3)
    arclab("solve", tiny_file, *options)
    [run] = Store("out/.runs").runs()
    data, history = json.loads(Path(tiny_file).read_bytes()), History.from_arrays(run.read("history"))
    data["test"][0]["output"] = history.prediction().candidates[0][0].grid
    Path(tiny_file).write_text(json.dumps(data))
    arclab("inspect", tiny_file, *options)
    assert f"is candidate 1 of {len(history.candidates)}." in words()
    assert "Leader of the vote: first right at step" in words()


def test_each_attempt_has_the_trace_of_its_own_program(tiny):
    texts = ["paint red", None, "paint blue"]
    candidates = [Candidate([[n]], 0, {"program": text} if text else {}) for n, text in enumerate(texts)]
    traces, missing = titled(
        [Trace(["paint grey"], [])], Prediction([candidates[:2], candidates[::-2]]), tiny, ()
    )
    assert [(each.title, *each.lines) for each in traces] == [
        ("The program of attempt 1 at test 1 and attempt 2 at test 2", "paint red"),
        ("The program of attempt 1 at test 2", "paint blue"),
        ("Another program", "paint grey"),
    ]
    assert missing == ["No program is traced for attempt 2 at test 1, which only a network gave."]


def test_a_shorter_conditioned_run_keeps_the_longer_one_s_history(saves, tmp_path, tiny):
    with Lab(tmp_path) as lab:
        results = [lab.solve(ConditionedMethod(steps=steps), [tiny])[0] for steps in (6, 3)]
    for steps, result in zip((6, 3), results, strict=True):
        details = lab.records(result.runs[0].spec).details()
        assert {len(curve) for curves in details.charts.values() for curve in curves.values()} == {steps}
        assert details.answers["Leader of the vote"][steps] == (result.prediction.attempts[0][0],)


def test_a_settled_run_is_done_and_costs_only_the_steps_that_it_made(tmp_path):
    with Lab(tmp_path) as lab:
        [result], [longer] = (
            lab.solve(ConditionedMethod(layers=1, steps=steps), [arc_tasks.load("3c9b0459")])
            for steps in (400, 900)
        )
    [run], [same] = result.runs, longer.runs
    assert (run.status, run.prediction.evidence["settled"], same.prediction) == ("done", True, run.prediction)
    assert result.work == run.spec.cost.work * run.steps < run.spec.cost.work * 150
    assert lab.records(run.spec).predictions()[run.steps] == run.prediction


def test_a_latent_s_slices_are_named_by_their_places_and_cut_to_their_grids(tiny):
    puzzle = Settings().puzzle(replace(tiny, test_inputs=(((1, 2, 0),),)))
    pattern = np.arange(36).reshape(3, 2, 2, 3)
    slices = {each.title: each.values.tolist() for each in _slices(puzzle, "echw", pattern)}
    assert (slices["demo 2, blue"], slices["test 1, red"]) == ([[12, 13], [15, 16]], [[30, 31, 32]])
    [table] = _slices(puzzle, "ec", pattern[..., 0, 0])
    assert (table.rows, table.columns) == (["demo 1", "demo 2", "test 1"], ["blue", "red"])


def test_a_long_curve_is_drawn_with_few_points_and_read_exactly():
    values = np.concatenate([[np.nan], np.arange(2.0, 100_001)])
    chart = timeline.chart("", {"rising": values}, [1, 500, 100_000])
    [curve] = chart.curves
    assert (chart.scale, curve.readings) == (
        "logarithmic scale from 2 to 100,000",
        ["unknown", "500", "100,000"],
    )
    heights = [float(point.split(",")[1]) for point in curve.points.split()]
    assert (len(heights), heights[-1], heights) == (timeline.WIDTH, 0, sorted(heights, reverse=True))


def test_the_command_starts_without_the_libraries_of_pages_and_models():
    script = "import sys, arclab.cli; print({'jinja2', 'PIL', 'matplotlib', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
