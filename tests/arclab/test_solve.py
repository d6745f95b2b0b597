import json
import os
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest

import arc_tasks
from arclab import Lab, RunSpec
from arclab.cli.voted import pool_frozen
from arclab.execution.machine import Machine
from compressarc import Settings, Solution

QUICK = ("--steps", 2, "--jobs", 1, "--device", "cpu")
BLACK = json.dumps({part: [{"input": [[0]], "output": [[0]]}] for part in ("train", "test")})


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_awkward_tasks_run(arclab):
    one = {"input": [[0]], "output": [[0]]}
    Path("black.json").write_text(json.dumps({"train": [one], "test": [one]}))
    Path("one.json").write_text(json.dumps({"train": [{"input": [[1]], "output": [[2]]}], "test": [one]}))
    sources = ["27a28665", "60c09cac", "black.json", "one.json"]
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


def test_seeds_pool_their_votes_and_a_second_command_computes_nothing(arclab, tiny_file, tiny, stints):
    command = ("solve", tiny_file, *QUICK, "--seed", 4, "--seeds", 3)
    first = arclab(*command)
    with Lab("out/.runs") as lab:
        runs = lab.run_all([RunSpec(tiny, Settings(seed=seed), "fused") for seed in (4, 5, 6)], steps=2)
    pooled = Solution.from_ballots(tiny, chain(*(run.history.ballots() for run in runs)))
    assert arc_tasks.read_submission("out/submission.json") == {"tiny": pooled.attempts}
    assert f"{pooled.confidence:.1%}" in first.out
    (draft := Path(f"out/.{'a' * 32}.tmp")).touch()
    assert arclab(*command) == first
    assert len(stints) == 3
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


def test_frozen_votes_pool_by_share():
    a, b, c = (((colour,),) for colour in (1, 2, 3))
    pooled = pool_frozen([Solution(((a, b),), (0.5, 0.4)), Solution(((c, b),), (0.6, 0.4))])
    assert (pooled.attempts, pooled.shares) == (((b, c),), (0.4, 0.3))
    assert pool_frozen([sure := Solution(((a, a),), (1.0, 0.0))]) == sure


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
        ("--bits 0", "--bits"),
        ("--bits 17", "--bits"),
        ("--subspace 0", "--subspace"),
        ("--subspace 99999999", "subspace is 99999999"),
        ("--optimizer sgd", "--optimizer"),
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
def test_bad_input_is_one_line_and_changes_nothing(arclab, tiny_file, stints, monkeypatch, arguments, cause):
    monkeypatch.setattr(
        "arclab.execution.runner.this_machine", lambda: Machine(cores=1, memory=10**9, free_memory=10**9)
    )
    Path("ragged.json").write_text(tiny_file.read_text().replace("[0, 2]]", "[0]]", 1))
    arc_tasks.write_atomically("out/submission.json", b"earlier")
    arc_tasks.write_atomically("later/.runs/format", b"99\n")
    before = contents(".")
    result = arclab("solve", tiny_file, *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert contents(".") == before
    assert not stints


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
    monkeypatch.setattr("arclab.execution.machine._gpus", tuple)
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
@pytest.mark.parametrize("command", ["solve black.json", "score s.json --answers black.json"])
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
