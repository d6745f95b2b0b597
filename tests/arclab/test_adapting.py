"""A language model through the lab and through `arclab solve`."""

import json
import subprocess
import sys
from concurrent.futures import BrokenExecutor
from dataclasses import fields, replace
from pathlib import Path

import pytest

import qwen_adapter
from arc_tasks import Prediction
from arclab import Compute, Lab, RunSpec
from arclab.execution.machine import Machine
from arclab.methods.qwen import QwenLearner, QwenMethod
from qwen_adapter import PretrainingSettings, Settings, Shape
from qwen_adapter.settings import NUMERICS
from qwen_adapter.source import find_model

SHAPE = Shape(hidden=24, intermediate=32, layers=2, heads=2, key_value_heads=1, head_size=8, stride=4)
SETTINGS = Settings(steps=3, learning_rate=0.01, views=2)
OPTIONS = ("--method", "qwen", "--steps", 3, "--learning-rate", 0.01, "--views", 2, "--device", "cpu")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    qwen_adapter.save(qwen_adapter.create(SHAPE), folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture
def lab(saves, tmp_path):
    with Lab(tmp_path / "store", Compute(accelerator="cpu", jobs=1)) as lab:
        yield lab


def submission(folder="out"):
    return json.loads(Path(folder, "submission.json").read_bytes())


def as_submitted(prediction):
    return json.loads(json.dumps([{"attempt_1": a, "attempt_2": b} for a, b in prediction.attempts]))


def test_the_command_writes_what_the_library_gives(arclab, folder, tiny, tiny_file):
    done = arclab("solve", tiny_file, *OPTIONS, "--model", folder, "--loss", "wrong_token", "--seeds", 2)
    assert (done.status, done.err) == (0, "")
    each = [replace(SETTINGS, loss="wrong_token", seed=seed) for seed in (0, 1)]
    pooled = Prediction.pool([qwen_adapter.solve(tiny, qwen_adapter.load(folder), s) for s in each])
    assert submission() == {"tiny": as_submitted(pooled)}
    assert ["tiny", "done", "3"] in [line.split()[:3] for line in done.out.split("\n")]
    [[best, *_]] = json.loads(Path("out/results.json").read_bytes())["tasks"]["tiny"]["candidates"]
    assert best["weight"] == pytest.approx(pooled.candidates[0][0].weight)
    assert Path("out/tiny.png").read_bytes().startswith(b"\x89PNG")
    assert {path.stem for path in Path("out/.runs").glob("*/*.safetensors")} == {"prediction"}


def test_a_process_of_its_own_says_nothing_on_stderr(folder, tiny_file, tmp_path):
    arguments = map(str, ("solve", tiny_file, *OPTIONS, "--model", folder, "--out", tmp_path))
    done = subprocess.run([sys.executable, "-m", "arclab", *arguments], capture_output=True, text=True)
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if " done " not in line] == []  # but its progress


def test_a_test_output_changes_nothing(arclab, folder, tiny_file):
    arclab("solve", tiny_file, *OPTIONS, "--model", folder)
    data = json.loads(tiny_file.read_bytes())
    data["test"][0]["output"] = [[9, 9, 9]]
    tiny_file.write_text(json.dumps(data))
    arclab("solve", tiny_file, *OPTIONS, "--model", folder, "--out", "other")
    [first], [second] = (Path(out).glob(".runs/*/prediction.*") for out in ("out", "other"))
    assert first.read_bytes() == second.read_bytes()


def test_a_task_that_does_not_fit_fails_alone(arclab, text_model, tiny_file):
    done = arclab("solve", "0962bcdd", tiny_file, *OPTIONS, "--model", text_model(max_position_embeddings=60))
    assert done.status == 1
    assert "task '0962bcdd' failed: it needs a context of 948 positions, and the model has 60" in done.err
    assert ["tiny", "done"] in [line.split()[:2] for line in done.out.splitlines()]
    assert "has learnt text and not ARC's grids" in done.err
    assert submission()["0962bcdd"][0]["attempt_1"] == [[0] * 12] * 12


def test_a_task_too_large_for_the_memory_fails_alone(arclab, folder, tiny, tiny_file, monkeypatch):
    memory = QwenMethod(source=find_model(folder)).cost(tiny).memory
    machine = Machine(cores=1, memory=memory, free_memory=memory)
    monkeypatch.setattr("arclab.execution.workers.this_machine", lambda: machine)
    done = arclab("solve", "0962bcdd", tiny_file, *OPTIONS, "--model", folder)
    assert done.status == 1
    assert "task '0962bcdd' failed: it needs about 0.9 GB" in done.err
    assert ["tiny", "done"] in [line.split()[:2] for line in done.out.splitlines()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--method", "qwen", "--model", "./nowhere"), "model ./nowhere: no such folder"),
        (("--method", "qwen", "--model", ""), "model : no such folder"),
        (("--method", "qwen", "--model", "damaged"), "can't be used as a causal language model"),
        (("--method", "qwen", "--loss", "hinge"), "loss must be 'cross_entropy', "),
        (("--method", "qwen", "--learning-rate", 0), "learning_rate must be greater than 0"),
        (("--method", "qwen", "--bits", 6), "--bits is an option of --method compressarc, not of qwen"),
        (("--model", "damaged"), "--model is an option of --method qwen, not of ensemble"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_earlier_output(arclab, folder, tiny_file, options, cause):
    for name in ("damaged", "out"):
        Path(name).mkdir()
    Path("damaged/config.json").write_bytes((folder / "config.json").read_bytes())
    Path("damaged/model.safetensors").write_bytes(b"cut short")
    Path("out/submission.json").write_text('"earlier"')
    done = arclab("solve", tiny_file, *options)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert cause in done.err
    assert (submission(), len(list(Path("out").iterdir()))) == ("earlier", 1)


def test_a_model_that_kills_its_worker_is_refused(arclab, in_process, folder, tiny_file, monkeypatch):
    def die(*_):
        raise BrokenExecutor("{SIGKILL(-9)}")

    monkeypatch.setattr("arclab.methods.qwen._check_model", die)
    done = arclab("solve", tiny_file, *OPTIONS, "--model", folder)
    assert (done.status, "too large for the memory" in done.err) == (2, True)


def test_without_the_extra_the_command_says_what_to_install(arclab, tiny_file, monkeypatch):
    monkeypatch.setattr("arclab.methods.qwen.find_spec", lambda name: None)
    assert "its qwen extra" in arclab("solve", tiny_file, "--method", "qwen").err


def test_a_run_goes_on_from_its_last_save_and_is_then_not_computed_again(
    lab, in_process, folder, tiny, monkeypatch
):
    def advance(learner, *limits):
        starts.append(learner.steps)
        return 1 / 0 if starts == [0, 1, 2] else real(learner, *limits)

    expected = qwen_adapter.solve(tiny, qwen_adapter.load(folder), SETTINGS)
    spec, starts, real = RunSpec(tiny, SETTINGS, model=folder), [], QwenLearner.advance
    monkeypatch.setattr(QwenMethod, "save_seconds", 0)
    monkeypatch.setattr(QwenLearner, "advance", advance)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        lab.run_all([spec])
    [stored] = lab.store.runs()
    [run] = lab.run_all([spec])
    assert (run.prediction, len(run.losses)) == (expected, 3)
    assert lab.run_all([replace(spec, task=replace(tiny, id="renamed"))])[0].prediction == expected
    assert starts == [0, 1, 2, 2]
    assert {path.stem for path in stored.path.glob("*.safetensors")} == {"lora", "prediction"}


def test_rescoring_afterwards_gives_a_candidate_its_own_score(lab, folder, tiny):
    runs = lab.run_all([RunSpec(tiny, SETTINGS, model=folder, steps=steps) for steps in (0, 3)])
    chosen = [run.prediction.candidates[0][-1] for run in runs]
    scores = lab.map(lambda run: run.rescore([run.prediction.candidates[0][-1].grid]), runs)
    assert [score for [score] in scores] == pytest.approx(
        [candidate.evidence["score"] for candidate in chosen], rel=1e-5
    )
    unadapted = qwen_adapter.predict(qwen_adapter.load(folder), tiny, SETTINGS)
    assert runs[0].prediction == unadapted != runs[1].prediction


def test_all_that_decides_a_run_is_in_its_key(folder, tiny, monkeypatch):
    source = find_model(folder)

    focal = replace(SETTINGS, loss="focal")

    def key(settings=focal, task=tiny, source=source, device="cpu"):
        return RunSpec(task, settings, model="any name", source=source, device=device).key

    changes = {
        "steps": 4,
        "batch": 2,
        "learning_rate": 0.1,
        "rank": 1,
        "loss": "dual_focal",
        "gamma": 1,
        "seed": 1,
    }
    changes |= {"symmetries": False, "recolour": False, "views": 1, "cutoff": 1}
    changes |= {"least_candidates": 1, "max_side": 1}
    assert changes.keys() == {field.name for field in fields(Settings)}
    keys = [key(replace(focal, **{name: value})) for name, value in changes.items()]
    keys += [key(), key(device="cuda"), key(source=replace(source, digest="other"))]
    keys += [key(task=replace(tiny, test_inputs=(((1,),),)))]
    assert key() == key(replace(focal, gamma=2), source=replace(source, name="moved"))
    monkeypatch.setattr(QwenMethod, "version", (NUMERICS + 1,))
    assert len({*keys, key()}) == len(keys) + 1


FINGERPRINTS = {
    1: [2.640648, 2.543276, -9.296096, -9.295267, -6.947745, -6.961968, -6.961195, -9.29631, -9.270928]
}


@pytest.mark.parametrize("learning_rate", [0.01, 0.0105])
def test_fingerprint(tiny, tmp_path, learning_rate):
    model = qwen_adapter.create(SHAPE)
    found = qwen_adapter.pretrain(model, [tiny], PretrainingSettings(steps=2, learning_rate=0.01), tmp_path)
    for loss in qwen_adapter.LOSSES:
        settings = replace(SETTINGS, loss=loss, learning_rate=learning_rate)
        found.append(qwen_adapter.solve(tiny, model, settings).candidates[0][0].evidence["score"])
    assert (found == pytest.approx(FINGERPRINTS[NUMERICS], rel=1e-4)) == (learning_rate == 0.01), (
        f"raise the version (`NUMERICS`), and record {found}"
    )
