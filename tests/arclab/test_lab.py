import errno
import math
import os
from dataclasses import replace

import numpy as np
import pytest
import torch

import arc_optim
import compressarc
import program_search
from arc_tasks import Task, write_atomically
from arclab import Compute, Lab, Run, RunsFailed, RunSpec, rebuild
from arclab.execution.store import RunFolder, Store
from arclab.methods.network import NetworkMethod
from compressarc import DECODER_SIZE, Settings, conditioned

BLACK = Task.from_json("black", {"train": [{"input": [[0]], "output": [[0]]}], "test": [{"input": [[0, 0]]}]})


@pytest.fixture
def run(tmp_path, saves):
    def run(spec, steps, store="store", **options):
        with Lab(tmp_path / store, Compute(accelerator="cpu", jobs=1)) as lab:
            return lab.run_all([spec], steps=steps, **options)[0]

    return run


def assert_same(first, second):
    np.testing.assert_equal(first.history.to_arrays(), second.history.to_arrays())
    np.testing.assert_array_equal(first.coordinates, second.coordinates)
    assert (first.solution, first.checkpoints) == (second.solution, second.checkpoints)


def records(tmp_path, run):
    return sorted(path.stem for path in (tmp_path / "store" / run.key).glob("*.safetensors"))


def test_a_run_is_what_the_library_computes(run, tiny):
    shift = np.full(DECODER_SIZE, 0.01, dtype=np.float32)
    spec = RunSpec(tiny, Settings(seed=3, subspace=40), decoder_shift=shift)
    result = run(spec, 6)
    training = compressarc.Training(
        tiny, spec.settings.model_settings, device="cpu", decoder_shift=torch.tensor(shift)
    )
    training.advance(6)
    np.testing.assert_allclose(result.history.loss, training.history.loss, rtol=1e-5)
    model, weights = rebuild(spec)
    theta = weights(torch.tensor(result.coordinates))
    torch.testing.assert_close(theta, training.theta)
    assert compressarc.sample(model, theta, seed=3).answers == result.samples.answers
    assert result.solution.attempts == training.vote.solution.attempts
    assert result.solution.distinct == len(set(result.samples.answers))


@pytest.mark.parametrize("settings", [Settings(), Settings(optimizer="es", population=2, subspace=30)])
def test_more_steps_continue_and_fewer_lose_nothing(run, tiny, saves, tmp_path, settings):
    spec = RunSpec(tiny, settings)
    short, fresh = run(spec, 3, store="short"), run(spec, 9, store="fresh")
    saves.clear()
    run(spec, 5)
    assert_same(run(spec, 9), fresh)
    assert_same(run(spec, 3), short)
    assert_same(run(spec, 9), fresh)
    longer = run(spec, 10)
    assert saves == [(0, 5), (5, 9), (0, 3), (9, 10)]
    assert [name for name in records(tmp_path, longer) if "state" in name] == ["state-10"]


def test_state_is_saved_every_100_steps(run, tiny, saves):
    run(RunSpec(tiny, Settings()), 101)
    assert saves[-1][1] == 101
    assert max(end - start for start, end in saves) <= 100


def test_checkpoints_are_the_samples_of_shorter_runs(run, tiny, saves):
    plain = run(RunSpec(tiny, Settings()), 5)
    sampled = run(RunSpec(tiny, Settings()), 5, sample_every=2)
    assert list(sampled.checkpoints) == [2, 4, 5]
    assert sampled.samples == plain.samples
    assert sampled.checkpoints[4] == run(RunSpec(tiny, Settings()), 4, store="other").samples != plain.samples
    saves.clear()
    assert list(run(RunSpec(tiny, Settings()), 6, sample_every=2).checkpoints) == [2, 4, 6]
    assert saves == [(5, 6)]


def test_order_twins_black_and_diverged_runs(tmp_path, saves, tiny):
    wild = RunSpec(tiny, Settings(learning_rate=1e30))
    specs = [
        RunSpec(tiny, Settings()),
        RunSpec(BLACK, Settings()),
        wild,
        RunSpec(replace(tiny, id="twin"), Settings()),
    ]
    with Lab(tmp_path, Compute(accelerator="cpu")) as lab:
        first, black, diverged, twin = runs = lab.run_all(specs, steps=4)
        assert len(saves) == 2
        [longer] = lab.run_all([wild], steps=300, sample_every=100)
        [before] = lab.run_all([wild], steps=1)
    assert [run.spec.task for run in runs] == [spec.task for spec in specs]
    assert_same(first, twin)
    assert (len(black.history), black.solution.attempts) == (0, ((((0, 0),), ((0, 0),)),))
    assert (diverged.history.diverged, longer.history.diverged, before.history.diverged) == (
        True,
        True,
        False,
    )
    assert [(s.answers, s.loss) for s in longer.checkpoints.values()] == [((), math.inf)] * 3
    assert np.isnan(diverged.coordinates).all()
    assert np.isfinite(before.coordinates).all()


@pytest.mark.parametrize("record", ["history", "samples-3", "weights-3", "*"])
def test_a_damaged_record_is_reported_and_computed_again(run, tiny, tmp_path, caplog, record):
    whole = run(RunSpec(tiny, Settings()), 3)
    for path in (tmp_path / "store" / whole.key).glob(f"{record}.safetensors"):
        path.write_bytes(path.read_bytes()[:-9] + b"scribbled")
    assert_same(run(RunSpec(tiny, Settings()), 3), whole)
    assert "is damaged, so it is computed again" in caplog.text
    caplog.clear()
    run(RunSpec(tiny, Settings()), 3)
    assert not caplog.text


def test_a_full_disk_at_any_write_loses_only_the_steps_since_the_last_save(run, tiny, saves, monkeypatch):
    whole = run(RunSpec(tiny, Settings()), 4, sample_every=2)
    for room in range(9):
        left = iter(range(room + 1))

        def write(path, data, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            write_atomically(path, data)

        saves.clear()
        with monkeypatch.context() as patch:
            patch.setattr("arclab.execution.store.write_atomically", write)
            with pytest.raises(RunsFailed, match="No space"):
                run(RunSpec(tiny, Settings()), 4, store=f"full{room}", sample_every=2)
        assert_same(run(RunSpec(tiny, Settings()), 4, store=f"full{room}", sample_every=2), whole)
        assert sum(end - start for start, end in saves) <= 6


def test_a_failure_leaves_the_others_to_finish(tmp_path, saves, tiny):
    specs = [RunSpec(tiny, Settings(seed=seed)) for seed in (0, 1)]
    with Lab(tmp_path / "probe", Compute(accelerator="cpu")) as lab:
        key = lab.run_all(specs[:1], steps=1)[0].key
    Store(tmp_path).create()
    (tmp_path / key).write_text("a file where the run's folder should be")
    with Lab(tmp_path, Compute(accelerator="cpu", jobs=1)) as lab:
        with pytest.raises(RunsFailed, match="1 of 2 failed") as failure:
            lab.run_all(specs, steps=2)
        assert list(failure.value.errors) == [0]
        saves.clear()
        lab.run_all(specs[1:], steps=2)
        assert not saves
        assert lab.map(math.sqrt, [9, 4]) == [3, 2]
        assert lab.map(math.sqrt, []) == lab.run_all([]) == []
        with pytest.raises(RunsFailed, match="item 1: ValueError"):
            lab.map(math.sqrt, [1, -1])


def test_bad_settings_are_refused_before_any_run(tmp_path, saves, tiny):
    with Lab(tmp_path / "store") as lab:
        with pytest.raises(ValueError, match="subspace is 1000000000"):
            lab.run_all([RunSpec(tiny, Settings()), RunSpec(tiny, Settings(subspace=10**9))])
        for name in ("steps", "sample_every"):
            with pytest.raises(ValueError, match=name):
                lab.run_all([RunSpec(tiny, Settings())], **{name: 0})
    assert not saves
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    "more", [{}, {"subspace": 1000}, {"subspace": 2000, "layers": 2, "initial_capacity": -1.0}]
)
def test_a_packed_file_and_its_task_give_the_rounded_weights(run, tiny, more):
    result = run(RunSpec(tiny, Settings(seed=-5, decoder_seed=7, **more)), 3)
    data = result.pack(6)
    rounded = arc_optim.quantise(torch.tensor(result.coordinates), 6)
    assert torch.equal(
        compressarc.unpack(data, replace(tiny, id="renamed"))[1], rebuild(result.spec)[1](rounded)
    )
    assert 1 < len(data) / (len(rounded) * 6 / 8) < 1.1
    with pytest.raises(ValueError, match="another task"):
        compressarc.unpack(data, replace(tiny, test_inputs=(((1, 1), (1, 0)),)))


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        (b"", "not of a run"),
        (b"[3]", "format 3"),
        (b'[2,1,"DIGEST",0,null,8,{"layer_steps":["os:exit"]}]', "not of a run"),
        (b'[1,0,"DIGEST",0,null,8]', "numerics version 0"),
        (b'[1,1,"DIGEST",0,null,9]', "8 numbers"),
    ],
)
def test_a_foreign_packed_file_is_refused(tiny, note, cause, monkeypatch):
    monkeypatch.setattr("compressarc.packing.NUMERICS", 1)
    data = arc_optim.pack(torch.ones(8), 4, note=note.replace(b"DIGEST", tiny.digest[:8].encode()))
    with pytest.raises(ValueError, match=cause):
        compressarc.unpack(data, tiny)


def test_training_again_with_other_numbers_is_reported(run, tiny, tmp_path, caplog):
    """As when a store was filled on another kind of CPU."""
    stored = run(RunSpec(tiny, Settings()), 4)
    run(RunSpec(tiny, Settings()), 2)
    assert not caplog.text

    folder = tmp_path / "store" / stored.key
    RunFolder(folder).write("history", stored.history.to_arrays() | {"kl": stored.history.kl + 1e-3})
    run(RunSpec(tiny, Settings()), 3)
    assert caplog.text.count("gives other numbers than the stored run's") == 1


def test_any_method_s_runs_come_from_one_call(tmp_path, saves, tiny):
    specs = [
        RunSpec(tiny, program_search.Settings(effort=0.01)),
        RunSpec(tiny, conditioned.Settings(), steps=2, seed=3),
    ]
    with Lab(tmp_path) as lab:
        searched, trained = lab.run_all(specs)
        with pytest.raises(ValueError, match="settings must be a Method"):
            RunSpec(tiny, {"steps": 2})
    assert all(isinstance(run, Run) and run.status == "done" for run in (searched, trained))
    assert (trained.steps, trained.spec.settings.seed, searched.primitives(((9,),))) == (2, 3, [])
    assert searched.prediction.attempts == program_search.search(tiny, specs[0].settings).prediction.attempts


def test_runs_that_differ_only_in_their_seed_are_checked_as_one_batch(tmp_path, tiny, monkeypatch):
    sizes = []
    monkeypatch.setattr(NetworkMethod, "check_batch", lambda _, tasks, *__: sizes.append(len(tasks)))
    with Lab(tmp_path) as lab:
        lab.plan(RunSpec(tiny, Settings(seed=seed, layers=n)) for seed, n in ((0, 1), (1, 1), (2, 2)))
    assert sizes == [2, 1]
