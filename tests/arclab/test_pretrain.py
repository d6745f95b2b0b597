"""`arclab pretrain`, on a tiny model."""

import pickle
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

import qwen_adapter
from arclab.tracked_logger import TrackedLogger
from arclab.tracking import TrackedRun, Tracker
from qwen_adapter import Pretraining

TASKS = ("0d3d703e", "25ff71a9", "3c9b0459")
CONFIG = """
seed_everything: 3
tasks: [no-such-file.json]
validation: [d631b094]
model:
  batch: 2
  learning_rate: 1e-2
  shape: {hidden: 16, intermediate: 16, layers: 1, heads: 1, key_value_heads: 1, head_size: 8, stride: 8}
trainer:
  accelerator: cpu
  max_steps: 5
  val_check_interval: 2
  enable_progress_bar: false
  callbacks:
    - class_path: ModelCheckpoint
      init_args: {dirpath: own, monitor: validation_loss, save_top_k: 2}
"""


@pytest.fixture
def pretrain(arclab, in_process):
    Path("small.yaml").write_text(CONFIG)
    return lambda *options, tasks=TASKS: arclab("pretrain", *tasks, "--config", "small.yaml", *options)


def weights(out):
    return Path(out, "model/model.safetensors").read_bytes()


def test_the_best_weights_are_a_model_for_solve_and_the_saved_file_gives_them_again(
    pretrain, arclab, tiny_file
):
    done = pretrain()
    assert (done.status, done.err) == (0, "")
    assert "Learning 3 tasks, and validating on 1." in done.out
    losses = pd.read_csv("pretrained/logs/version_0/metrics.csv").set_index("step").validation_loss.dropna()
    assert list(losses.index) == [1, 3, 4]
    assert f"was {losses.min():.4f}, after step {losses.idxmin() + 1} of 5." in done.out
    best = torch.load(next(Path("own").glob(f"*step={losses.idxmin() + 1}.ckpt")))["state_dict"]
    saved = qwen_adapter.load("pretrained/model").state_dict(prefix="model.")
    torch.testing.assert_close(saved, best, rtol=0, atol=0)

    briefly = "--steps", 1, "--views", 1, "--set", "max_side=2"
    solved = arclab("solve", tiny_file, "--method", "qwen", "--model", "pretrained/model", *briefly)
    assert (solved.status, solved.err) == (0, "")

    assert yaml.safe_load(Path("pretrained/config.yaml").read_bytes())["tasks"] == list(TASKS)
    assert arclab("pretrain", "--config", "pretrained/config.yaml", "--out", "again").status == 0
    assert weights("again") == weights("pretrained")

    refused = pretrain("--seed_everything", 4)
    assert (refused.status, "other tasks or settings" in refused.err) == (2, True)
    assert weights("again") == weights("pretrained")


def test_an_interrupted_pretraining_goes_on_as_one_run_in_wandb(pretrain, logged, monkeypatch):
    step, longer = Pretraining.training_step, ("--trainer.max_steps", 7, "--trainer.val_check_interval", 3)

    def interrupt(module, batch, batch_idx):
        if module.global_step == 4:
            raise KeyboardInterrupt
        return step(module, batch, batch_idx)

    with monkeypatch.context() as patch:
        patch.setattr(Pretraining, "training_step", interrupt)
        patch.setattr("signal.signal", lambda *_: None)  # Lightning would leave SIGINT ignored
        stopped = pretrain("--wandb", *longer)
    assert (stopped.status, Path("pretrained/model").exists()) == (130, False)
    assert pretrain("--wandb", *longer).status == 0
    assert pd.read_csv("pretrained/logs/version_1/metrics.csv").dropna(subset="loss").step.tolist() == [
        3,
        4,
        5,
        6,
    ]

    [run] = logged()
    assert (len(run.files), run.config["settings.seed"], run.config["shape"]["layers"]) == (2, 3, 1)
    assert [point["_step"] for point in run.points] == list(range(7))
    assert [point["_step"] for point in run.points if "validation_loss" in point] == [2, 5, 6]


def test_a_spawned_rank_logs_to_the_same_run_and_stays_offline(tmp_path, logged):
    logger = TrackedLogger(TrackedRun(Tracker(tmp_path, group="pretrain"), "run", {}))
    (copy := pickle.loads(pickle.dumps(logger))).log_metrics({"loss": 2.0}, 7)
    copy.finalize("success")
    [run] = logged()
    assert (run.start.run_id, run.group, run.points[0]["_step"]) == (logger.version, "pretrain", 7)
    assert not copy.run.tracker.upload


@pytest.mark.parametrize(
    ("options", "tasks", "cause"),
    [
        ((), (), "no-such-file.json"),
        ((), ("d631b094",), "no task is left"),
        ((), ("0962bcdd",), "has a grid of 12 cells"),
        (("--trainer.max_epochs", 3), TASKS, "only steps"),
        (("--trainer.devices", 3), TASKS, "model.batch must be at least 3"),
        (("--trainer.devices", "many"), TASKS, "`devices`"),
        (("--trainer.strategy", "fast"), TASKS, "fast"),
        (("--model.shape.layers", 0), TASKS, "layers must be"),
        (("--model.start", "elsewhere"), TASKS, "no effect with model.start"),
        (("--model.learning_rate", "fast"), TASKS, "learning_rate\": Expected a <class 'float'>"),
        (("--trainer.val_check_interval", 0), TASKS, "must be at least 1"),
        (("--model.depth", 2), TASKS, "--model.depth"),
        (("--config", "absent.yaml"), TASKS, "absent.yaml"),
        (("--out", "small.yaml"), TASKS, "a file is in the way"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(pretrain, options, tasks, cause):
    done = pretrain(*options, tasks=tasks)
    assert (done.status, done.err.count("\n"), cause in done.err) == (2, 1, True), done.err
    assert [path.name for path in Path().iterdir()] == ["small.yaml"]


@pytest.mark.parametrize(
    "text", ["trainer:\nout: own\n", "trainer:\n  max_steps:\n", "model:\n  batch:\xa0 2\n"]
)
def test_a_key_without_a_value_is_named(pretrain, text):
    Path("own.yaml").write_text(text, encoding="utf-8")
    done = pretrain("--config", "own.yaml")
    assert (done.status, f"`{text.partition(':')[0]}` empty or mistyped" in done.err) == (2, True), done.err
