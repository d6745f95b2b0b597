"""Real commands, workers and signals. However a batch is broken, it must end as an unbroken one does."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

import arc_tasks
from arclab import Compute, Lab, RunsFailed
from arclab.execution.executors import Process
from arclab.methods import SearchMethod

STEPS, NETWORK = 150, ("--method", "compressarc")
SLURM = {"SLURM_NTASKS": "4", "SLURM_PROCID": "2", "SLURM_JOB_ID": "1", "SLURM_JOB_NAME": "solve"}


@pytest.fixture
def start(tmp_path):
    """Starts `python -m ...` in a process group of its own, as a shell does."""
    started = []

    def start(*arguments, cwd=tmp_path, env=None):
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)],
            cwd=cwd,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
        )
        started.append(process)
        return process

    yield start
    for process in started:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        with process:  # which closes its pipes, and waits
            pass


@pytest.fixture
def solve(tiny_file):
    return (
        "solve",
        tiny_file,
        *NETWORK,
        "--set",
        "layers=2",
        "--seeds",
        2,
        "--steps",
        STEPS,
        "--device",
        "cpu",
    )


@pytest.fixture
def assert_as_unbroken(arclab, solve, tmp_path_factory):
    unbroken = tmp_path_factory.getbasetemp() / "unbroken"  # one store, so it is computed once

    def files(out):
        paths = [*Path(out).glob(".runs/*/*.safetensors"), Path(out, "submission.json")]
        return {path.relative_to(out): path.read_bytes() for path in paths}

    def check():
        assert arclab(*solve, "--jobs", 1, "--out", unbroken).status == 0
        assert files("out") == files(unbroken)
        assert not list(Path("out").rglob("*.tmp"))

    return check


ENSEMBLE = ("solve", "8e5a5113", "3c9b0459", "--set", "search_effort=0.04", "--set", "network_work=1.6")


@pytest.fixture
def assert_as_an_unbroken_ensemble(arclab, tmp_path_factory):
    def candidates(out):
        tasks = json.loads(Path(out, "results.json").read_bytes())["tasks"]
        return {id: task["candidates"] for id, task in tasks.items()}

    def check(out):
        unbroken = tmp_path_factory.getbasetemp() / "unbroken ensemble"
        assert arclab(*ENSEMBLE, "--jobs", 1, "--out", unbroken).status == 0
        assert candidates(out) == candidates(unbroken)
        assert "network_vote" in str(candidates(out))

    return check


def wait_for(condition, *processes):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        assert all(process.poll() is None for process in processes)
        time.sleep(0.005)
    return found


def states():
    return set(Path("out").glob(".runs/*/state-*"))


def workers_of(process):
    return [child for child in psutil.Process(process.pid).children() if "popen_loky" in str(child.cmdline())]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kill_ctrl_c_and_a_dead_worker_in_a_slurm_job(start, solve, assert_as_unbroken):
    command = start("arclab", *solve, "--jobs", 1, env=SLURM)
    wait_for(states, command)
    [worker] = workers_of(command)
    command.kill()
    command.wait()
    wait_for(lambda: is_gone(worker))
    assert arc_tasks.read_submission("out/submission.json").keys() == {"tiny"}

    saved, command = states(), start("arclab", *solve, "--jobs", 1, env=SLURM)
    wait_for(lambda: states() - saved, command)
    [worker] = workers_of(command)
    os.killpg(command.pid, signal.SIGINT)
    out, err = command.communicate()
    assert (command.returncode, err.count("\n"), is_gone(worker)) == (130, 1, True)
    assert "interrupted with 1 task unfinished" in err
    assert "stopped" in out

    command = start("arclab", *solve, "--jobs", 2, env=SLURM)
    wait_for(lambda: workers_of(command), command)[0].kill()
    _, err = command.communicate()
    assert command.returncode == 0
    assert "its worker process died: SIGKILL" in err
    assert_as_unbroken()


def test_an_ensemble_that_is_killed_while_it_trains(start, arclab, assert_as_an_unbroken_ensemble):
    command = start("arclab", *ENSEMBLE, "--jobs", 1)
    wait_for(lambda: any(int(path.stem.removeprefix("state-")) > 3 for path in states()), command)
    command.kill()
    command.wait()
    assert len(arc_tasks.read_submission("out/submission.json")) == 2
    assert arclab(*ENSEMBLE).status == 0
    assert_as_an_unbroken_ensemble("out")


def test_a_result_is_one_short_message_so_that_a_death_cannot_cut_it():
    def largest_message():
        from multiprocessing.connection import Connection

        def send(connection, data, real=Connection._send_bytes):
            Connection.largest = max(getattr(Connection, "largest", 0), len(data))
            real(connection, data)

        Connection._send_bytes = send
        return getattr(Connection, "largest", 0)

    with Process() as worker:
        worker.submit(largest_message).result()
        assert worker.submit(partial(bytes, 10**6)).result() == bytes(10**6)
        assert 0 < worker.submit(largest_message).result() < select.PIPE_BUF


def test_ctrl_c_while_the_command_loads_is_no_traceback(start, tmp_path):
    (tmp_path / "typer.py").write_text("import os, signal\nos.kill(os.getpid(), signal.SIGINT)")
    command = start("arclab", "solve", "0d3d703e")
    assert (command.communicate(), command.returncode) == (("", ""), 130)


@pytest.mark.parametrize("streams", ["2>&1 | true", ">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_streams_cost_no_training(tmp_path, monkeypatch, manual_files, streams):
    monkeypatch.chdir(tmp_path)
    manual_files()
    loud = "import sys\nprint(flush=True), print(file=sys.stderr, flush=True)"
    step = "    def step(self):\n"
    text = Path("recolour.py").read_text().replace(step, step + textwrap.indent(loud, " " * 8) + "\n")
    assert "flush" in text
    Path("recolour.py").write_text(f"{text}\nimport arclab.execution.progress as p\np._LINE_SECONDS = 0\n")
    command = (
        f"{shlex.quote(sys.executable)} -m arclab solve 0d3d703e --method recolour.py:Recolour {streams}"
    )
    assert subprocess.run(["bash", "-o", "pipefail", "-c", command], timeout=300).returncode == 0
    assert json.loads(Path("out/results.json").read_bytes())["tasks"]["0d3d703e"]["solved"]


def test_a_worker_is_deaf_to_ctrl_c_and_the_thread_that_starts_it_is_not():
    with Process() as worker:
        assert worker.submit(partial(signal.pthread_sigmask, signal.SIG_BLOCK, ())).result() == {
            signal.SIGINT
        }
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())


def test_two_commands_share_a_store(start, solve, assert_as_unbroken):
    commands = [start("arclab", *solve, "--jobs", 1) for _ in range(2)]
    (first, _), (second, _) = (command.communicate() for command in commands)
    assert [command.returncode for command in commands] == [0, 0]
    assert first == second
    assert_as_unbroken()


def test_a_time_limit_leaves_every_task_its_answer_so_far(arclab, tiny_file, tiny):
    arclab("solve", tiny_file, *NETWORK, "--steps", 1, "--seed", 9, "--device", "cpu")  # the worker's imports
    result = arclab(
        "solve",
        tiny_file,
        "0d3d703e",
        *NETWORK,
        "--steps",
        10**6,
        "--time-limit",
        5,
        "--jobs",
        1,
        "--device",
        "cpu",
    )
    assert result.status == 0
    assert [line.split()[1] for line in result.out.splitlines()[3:5]] == ["stopped", "stopped"]
    assert "time limit" in result.err
    submission = arc_tasks.read_submission("out/submission.json")
    assert submission.keys() == {"tiny", "0d3d703e"}
    assert submission["tiny"][0][0] != submission["tiny"][0][1]


def test_a_task_that_is_cut_short_before_its_first_save_is_stopped(tmp_path, tiny):
    with Lab(tmp_path, Compute(jobs=1)) as lab:
        results = lab.solve(SearchMethod(effort=100), [tiny, arc_tasks.load("3631a71a")], time_limit=0.2)
    assert sorted(result.status for result in results) == ["not started", "stopped"]


def test_a_call_that_kills_its_worker_fails_alone(tmp_path):
    harmless = signal.SIGCHLD
    with Lab(tmp_path, Compute(jobs=1)) as lab, pytest.raises(RunsFailed, match="SIGKILL") as failure:
        lab.map(signal.raise_signal, [signal.SIGKILL, harmless])
    assert list(failure.value.errors) == [0]


def test_a_dask_cluster_that_loses_a_worker(
    start, solve, assert_as_unbroken, assert_as_an_unbroken_ensemble, tmp_path, arclab, manual_files
):
    distributed = pytest.importorskip("distributed")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    options += ("--scheduler-file", note := elsewhere / "scheduler.json")
    scheduler = start("distributed.cli.dask_scheduler", *options, "--port", 0, cwd=elsewhere)
    options += ("--nthreads", 1, "--no-nanny", "--memory-limit", 0, "--local-directory", elsewhere)
    workers = {n: start("distributed.cli.dask_worker", *options, "--name", n, cwd=elsewhere) for n in "ab"}
    wait_for(note.exists, scheduler)
    with distributed.Client(scheduler_file=str(note), set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)
        command = start("arclab", *solve, "--scheduler", client.scheduler.address)
        names = {address: info["name"] for address, info in client.scheduler_info()["workers"].items()}
        busy = wait_for(lambda: states() and [w for w, jobs in client.processing().items() if jobs], command)
        workers[names[busy[0]]].kill()
        assert not workers_of(command)
        _, err = command.communicate()
        assert command.returncode == 0, err
        manual_files()  # in a folder that the workers don't see
        own = ("--method", "recolour.py:Recolour", "--scheduler", client.scheduler.address, "--out", "own")
        assert "Solved 1 of 1" in arclab("solve", "0d3d703e", *own).out
        assert arclab(*ENSEMBLE, "--scheduler", client.scheduler.address, "--out", "ensemble").status == 0
    assert_as_an_unbroken_ensemble("ensemble")
    assert not list(elsewhere.rglob("*.safetensors"))
    assert_as_unbroken()


@pytest.mark.parametrize("with_triton", [False, True])
def test_the_last_collection_is_skipped_unless_triton_would_report_leaks(with_triton):
    program = f"""
import atexit, gc, sys
from arclab.cli import main
if {with_triton}:
    sys.modules["triton"] = sys
atexit.register(lambda: print(gc.get_freeze_count() > 0))
main()
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert said.splitlines()[-1] == str(not with_triton)


def test_help_and_refusals_import_neither_torch_nor_matplotlib(start):
    for arguments in (["--help"], ["solve", "0d3d703e", *NETWORK, "--subspace", 10**9, "--backend", "fused"]):
        _, err = start("arclab", *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
        imported = {line.split("|")[-1].strip() for line in err.splitlines()}
        assert "typer" in imported
        assert not imported & {"lightning", "matplotlib", "distributed"}
        assert "torch" not in imported or Path("/dev/nvidiactl").exists()
