import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import arc_tasks
from arclab import Lab, RunSpec
from arclab.execution.machine import Machine
from compressarc import Settings

NETWORK = ("--method", "compressarc")
QUICK = (*NETWORK, "--steps", 2, "--jobs", 1, "--device", "cpu")
BLACK = json.dumps({part: [{"input": [[0]], "output": [[0]]}] for part in ("train", "test")})


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_awkward_tasks_run(arclab):
    one = {"input": [[0]], "output": [[0]]}
    Path("black.json").write_text(json.dumps({"train": [one], "test": [one]}))
    Path("one.json").write_text(json.dumps({"train": [{"input": [[1]], "output": [[2]]}], "test": [one]}))
    sources = ["arc1/27a28665", "60c09cac", "black.json", "one.json"]
    result = arclab("solve", *sources, *QUICK)
    assert (result.status, result.err) == (0, "")
    submission = arc_tasks.read_submission("out/submission.json")
    assert {id: len(tests) for id, tests in submission.items()} == {
        "27a28665": 3,
        "60c09cac": 1,
        "black": 1,
        "one": 1,
    }
    assert submission["black"] == ((((0,),), ((0,),)),)
    assert {path.name for path in Path("out").iterdir()} == {
        ".runs",
        "submission.json",
        "results.json",
        *(f"{id}.png" for id in submission),
    }
    assert all(id in result.out for id in submission)
    assert arclab("score", "out/submission.json", "--answers", *sources).status == 0


def test_test_outputs_change_nothing(arclab, tiny_file):
    task, submissions = json.loads(tiny_file.read_text()), set()
    for n, output in enumerate([{}, {"output": [[9] * 5]}, {"output": task["test"][0]["output"]}]):
        tiny_file.write_text(json.dumps(task | {"test": [{"input": task["test"][0]["input"], **output}]}))
        assert arclab("solve", tiny_file, *QUICK, "--out", n).status == 0
        submissions.add(Path(f"{n}/submission.json").read_bytes())
    assert len(submissions) == 1


def test_seeds_pool_their_votes_and_a_second_command_computes_nothing(arclab, tiny_file, tiny, saves):
    command = ("solve", tiny_file, *QUICK, "--seed", 4, "--seeds", 3)
    first = arclab(*command)
    with Lab("out/.runs") as lab:
        runs = lab.run_all([RunSpec(tiny, Settings(seed=seed)) for seed in (4, 5, 6)], steps=2)
    votes = Counter()
    for history in (run.history for run in runs):
        for kind, scores in zip(("sample", "average"), history.scores.T, strict=True):
            for (grid,), score in zip(history.guesses(kind), scores, strict=True):
                votes[grid] += np.exp(score)
    (leader, most), (runner_up, _) = votes.most_common(2)
    assert arc_tasks.read_submission("out/submission.json") == {"tiny": ((leader, runner_up),)}
    [[best, *_]] = json.loads(Path("out/results.json").read_bytes())["tasks"]["tiny"]["candidates"]
    assert best["weight"] == pytest.approx(most / (votes.total() + 3))
    (draft := Path(f"out/.{'a' * 32}.tmp")).touch()
    assert arclab(*command) == first
    assert len(saves) == 3
    assert not draft.exists()


def test_bits_give_the_answer_of_the_packed_file(arclab, tiny_file):
    result = arclab("solve", tiny_file, *QUICK, "--subspace", 100, "--optimizer", "es", "--bits", 4)
    assert result.status == 0
    assert f" {Path('out/tiny.seed0.arcq').stat().st_size}" in result.out
    unpacked = arclab("unpack", "out/tiny.seed0.arcq", tiny_file)
    assert json.loads(unpacked.out) == json.loads(Path("out/submission.json").read_text())
    for file, task, cause in [
        ("out/tiny.seed0.arcq", "0d3d703e", "another task"),
        ("out/tiny.png", tiny_file, "not a packed vector"),
        ("absent", tiny_file, "cannot be read"),
    ]:
        refused = arclab("unpack", file, task)
        assert refused.status == 2
        assert refused.err.startswith(f"arclab: {file}: ")
        assert cause in refused.err


def test_rounding_a_shorter_stored_run_needs_no_training(arclab, tiny_file, saves):
    for options in (("--steps", 2), ("--steps", 3), ("--steps", 2, "--bits", 4)):
        assert arclab("solve", tiny_file, *NETWORK, *options).status == 0
    assert saves == [(0, 2), (2, 3), (2, 2)]
    arclab("solve", tiny_file, *NETWORK, "--steps", 2, "--bits", 4, "--out", "fresh")
    assert Path("out/tiny.seed0.arcq").read_bytes() == Path("fresh/tiny.seed0.arcq").read_bytes()
    assert arclab("solve", tiny_file, *NETWORK, "--steps", 4).status == 0
    assert saves[-1] == (3, 4)


def test_the_conditioned_solver_gives_a_black_task_the_size_of_its_rule(arclab):
    pairs = [{"input": [[0] * n] * n, "output": [[0] * 2 * n] * 2 * n} for n in (2, 3, 4)]
    Path("black.json").write_text(json.dumps({"train": pairs[:2], "test": pairs[2:]}))
    assert "Solved 1 of 1" in arclab("solve", "black.json", "--method", "conditioned").out


def test_one_step_gives_no_confidence(arclab, tiny_file):
    assert arclab("solve", tiny_file, *NETWORK, "--steps", 1).out.splitlines()[3].split()[3] == "<0.1%"


def test_results_say_what_was_right_where_answers_are_known(arclab, tiny_file):
    black = json.loads(BLACK)
    tests = {"right": {"output": [[0]]}, "wrong": {"output": [[1]]}, "unknown": {}, "bad": {"output": 7}}
    tasks = {id: black | {"test": [{"input": [[0]], **output}]} for id, output in tests.items()}
    Path("tasks.json").write_text(json.dumps(tasks))
    done = arclab("solve", "tasks.json", tiny_file, *QUICK)
    assert [line.split()[-1] for line in done.out.splitlines()[3:7]] == ["yes", "no", "-", "-"]
    assert "of 3 tasks with known answers" in done.out
    results = json.loads(Path("out/results.json").read_bytes())["tasks"]
    marks = [(results[id]["solved"], results[id]["ranks"]) for id in tests]
    assert marks == [(True, [1]), (False, [None]), (None, None), (None, None)]
    assert (results["tiny"]["status"], results["tiny"]["runs"][0]["steps"]) == ("done", 2)
    assert min(results["tiny"]["cost"].values()) > 0


def test_the_store_is_listed_and_freed(arclab, tiny_file, saves):
    first = arclab("solve", tiny_file, "0d3d703e", *QUICK, "--set", "layers=1")
    before = json.loads(arclab("store", "list", "--json").out)
    assert {(run["task"], run["settings"]["layers"]) for run in before} == {("tiny", 1), ("0d3d703e", 1)}
    assert arclab("store", "free").status == 0
    after = json.loads(arclab("store", "list", "out/.runs", "--json").out)
    assert sum(run["bytes"] for run in after) < sum(run["bytes"] for run in before) / 50
    assert (arclab("solve", tiny_file, "0d3d703e", *QUICK, "--set", "layers=1"), len(saves)) == (first, 2)
    arclab("store", "free", "--all", "--task", "tiny")
    listed = arclab("store", "list").out
    assert ("0d3d703e" in listed, "tiny" in listed, "1 run," in listed) == (True, False, True)
    assert arclab("store", "free", ".").status == 2


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
@pytest.mark.parametrize("place", ["arc_tasks.load_all", "compressarc.Training.advance"])
def test_running_out_of_memory_is_said_plainly(arclab, in_process, tiny_file, monkeypatch, place, error):
    monkeypatch.setattr(place, Mock(side_effect=error))
    done = arclab("solve", tiny_file, *QUICK)
    assert (done.status, "out of memory" in done.err.splitlines()[0], "Error" in done.err) == (1, True, False)


def test_ids_stay_text(arclab, tiny_file):
    task, ids = json.loads(tiny_file.read_text()), ["[red]a[/b]", "\x1b[2J", "../up", ":smile:"]
    Path("many.json").write_text(json.dumps(dict.fromkeys(ids, task)))
    result = arclab("solve", "many.json", *QUICK, "--out", "[bold]")
    assert all(text in result.out for text in ["[red]a[/b]", r"\x1b[2J", ":smile:", "[bold]/submission.json"])
    assert arc_tasks.read_submission("[bold]/submission.json").keys() == set(ids)
    assert len(list(Path("[bold]").glob("*.png"))) == len(ids)


def test_a_failed_task_is_reported_and_the_others_finish(arclab, tiny_file):
    arclab("solve", tiny_file, *QUICK)
    [history] = Path("out/.runs").glob("*/history.safetensors")
    (history.parent / "samples-2.safetensors").unlink()
    (history.parent / "samples-2.safetensors").mkdir()
    result = arclab("solve", tiny_file, "0d3d703e", *QUICK)
    assert result.status == 1
    assert "task 'tiny' failed" in result.err
    assert [line.split()[:2] for line in result.out.splitlines()[3:5]] == [
        ["tiny", "failed"],
        ["0d3d703e", "done"],
    ]
    assert arc_tasks.read_submission("out/submission.json").keys() == {"tiny", "0d3d703e"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ragged.json", "ragged.json: train[0].input row 1"),
        ("00000000", "00000000: no such file"),
        ("--steps 0", "--steps"),
        ("--steps many", "--steps"),
        ("--seeds 0", "--seeds"),
        ("--jobs -1", "--jobs"),
        ("--bits 0", "bits must"),
        ("--bits 17", "bits must"),
        ("--subspace 0", "subspace must"),
        ("--subspace 99999999", "subspace is 99999999"),
        ("--optimizer sgd", "optimizer must be"),
        ("--set layer=6", "no setting 'layer'; the nearest is 'layers'"),
        ("--set layers", "write KEY=VALUE"),
        ("--set layers=many", "layers must be a valid integer"),
        ("--set layers=1000000", "layers must be less than or equal to 64"),
        ("--set bits=40", "bits must be less than or equal to 16"),
        ("--set steps=0", "steps must be"),
        ("--set steps=2 --steps 3", "steps is given twice"),
        ("--set layer_steps=softmax+relu", "layer_steps has 'relu'"),
        ("--set layer_steps=absent.py:step", "absent.py:step can't be loaded"),
        ("--set layer_steps=math:tau", "is no step of a layer"),
        ("--method best", "--method must be"),
        ("--method math:tau", "no subclass of arclab.Method"),
        ("--backend jax", "--backend"),
        ("--device cuda", "no CUDA GPU"),
        ("--time-limit nan", "--time-limit"),
        ("--time-limit 0", "--time-limit"),
        ("--colour", "--colour"),
        ("--out tiny.json", "is a file"),
        ("--out tiny.json/below", "cannot be written"),
        ("--out later", "has format 99"),
        ("3631a71a --backend torch", "task '3631a71a' needs about"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(arclab, tiny_file, saves, monkeypatch, arguments, cause):
    monkeypatch.setattr(
        "arclab.execution.workers.this_machine", lambda: Machine(cores=1, memory=10**9, free_memory=10**9)
    )
    monkeypatch.setattr("arclab.execution.workers.gpu_memories", tuple)
    Path("ragged.json").write_text(tiny_file.read_text().replace("[0, 2]]", "[0]]", 1))
    arc_tasks.write_atomically("out/submission.json", b"earlier")
    arc_tasks.write_atomically("later/.runs/format", b"99\n")
    before = contents(".")
    result = arclab("solve", tiny_file, *NETWORK, *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert contents(".") == before
    assert not saves


@pytest.mark.parametrize(
    "command", ["solve tiny.json", "bench tiny.json", "verify r.json", "unpack f tiny.json"]
)
@pytest.mark.parametrize(
    ("variable", "backend"),
    [("ARCLAB_VECTOR_PATH", "auto"), ("ARCLAB_VECTOR_PATH", "fused"), ("ARCLAB_KERNELS", "fused")],
)
def test_a_wrong_choice_of_kernels_is_refused_by_name(
    arclab, tiny_file, monkeypatch, command, variable, backend
):
    monkeypatch.setenv(variable, "wrong")
    Path("r.json").write_text('{"format": 1, "salt": ""}')
    result = arclab(*command.split(), "--backend", backend)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert result.err.startswith(f"arclab: {variable} is 'wrong'")
    assert not Path("out").exists()


def test_falling_back_to_torch_names_the_folder_without_kernels(arclab, monkeypatch):
    monkeypatch.setenv("ARCLAB_KERNELS", "wrong")
    Path("black.json").write_text(BLACK)
    result = arclab("solve", "black.json", *QUICK)
    assert result.status == 0
    assert result.err.startswith("arclab: ARCLAB_KERNELS is 'wrong'")


def test_a_huge_time_limit_is_no_limit(arclab, tiny_file):
    result = arclab("solve", tiny_file, *QUICK, "--time-limit", "1e18")
    assert (result.status, result.err) == (0, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "command", ["solve black.json --method compressarc", "score s.json --answers black.json"]
)
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_nobody_reads_or_that_has_no_room(tmp_path, command, unbuffered):
    (tmp_path / "black.json").write_text(BLACK)
    arc_tasks.write_submission(tmp_path / "s.json", {"black": [(((0,),), ((0,),))]})

    def run(stdout):
        arguments = [sys.executable, "-m", "arclab", *command.split()]
        env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        end = subprocess.run(arguments, cwd=tmp_path, env=env, stdout=stdout, stderr=subprocess.PIPE)
        return end.returncode, end.stderr

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, Path("/dev/full").open("w") as full:
        assert run(pipe) == (0, b"")
        assert run(full) == (1, b"arclab: standard output: No space left on device\n")
