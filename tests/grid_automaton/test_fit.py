"""Training: the baseline learns, the arms are comparable, and a fit depends on its arguments alone."""

import csv
import logging
import os

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader

from arc_optim.lightning import quiet_trainer
from arc_tasks import Example, Task
from grid_automaton import ARMS, GridAutomaton, accuracies, fit


def halo(grid):
    """Background beside a red cell turns blue."""
    red = np.pad(grid == 2, 1)
    return np.where((red[:-2, 1:-1] | red[2:, 1:-1] | red[1:-1, :-2] | red[1:-1, 2:]) & (grid == 0), 1, grid)


def slide(grid):
    """Everything moves one cell to the right, which no symmetric rule can do."""
    return np.pad(grid, ((0, 0), (1, 0)))[:, :-1]


def recolour(grid):
    return (3 * grid + 1) % 10


def puzzle(rule, shapes=((8, 8), (7, 9), (9, 8), (8, 8), (10, 11))):
    """A task whose last grid is its test, and the answer to that."""
    random = np.random.default_rng(0)
    grids = [random.choice([0, 2, 5], shape, p=[0.7, 0.15, 0.15]) for shape in shapes]
    *shown, test = [Example(*(tuple(map(tuple, g.tolist())) for g in (grid, rule(grid)))) for grid in grids]
    return Task(rule.__name__, tuple(shown), (test.input,)), test.output


SMALL, SMALL_ANSWER = puzzle(recolour, [(5, 6), (6, 4), (3, 3)])


@pytest.mark.parametrize(("rule", "steps"), [(halo, 150), (slide, 400)])
def test_one_hot_learns_a_local_rule_and_carries_it_to_a_larger_grid(rule, steps):
    task, answer = puzzle(rule)
    result = fit(task, "one_hot", steps=steps)
    assert result.demonstration_predictions == tuple(example.output for example in task.demonstrations)
    scores = accuracies(inputs=task.test_inputs, predictions=result.test_predictions, answers=[answer])
    assert min(scores.cells, scores.changed_cells) > 0.95


@pytest.mark.parametrize("arm", ARMS)
def test_every_arm_learns_to_recolour(arm):
    result = fit(SMALL, arm, steps=60)
    assert result.test_predictions == (SMALL_ANSWER,)
    assert len(result.losses) == 60


def test_a_fit_depends_on_its_seed_and_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    first, other, again = (fit(SMALL, "shuffled_ring", seed=seed, steps=4) for seed in (0, 1, 0))
    assert first == again
    assert first.losses != other.losses
    assert torch.equal(before, torch.get_rng_state())


def test_accumulated_batches_have_noise_of_their_own_and_the_schedule_counts_updates():
    model, seen = GridAutomaton("one_hot"), []
    model.body.register_forward_pre_hook(lambda _, given: seen.append(given[1].initial_seed()))
    with quiet_trainer(torch.device("cpu"), max_epochs=1, accumulate_grad_batches=2) as trainer:
        trainer.fit(model, DataLoader([(torch.ones(2, 2, dtype=torch.int64),) * 2] * 6))
    assert (len(set(seen)), trainer.global_step, trainer.optimizers[0].param_groups[0]["lr"]) == (6, 3, 0)


def test_test_inputs_take_no_part_in_training():
    other = Task("other", SMALL.demonstrations, (((7,) * 12,) * 12,))
    assert fit(other, "one_hot", steps=4).losses == fit(SMALL, "one_hot", steps=4).losses


def test_a_fit_prints_and_writes_nothing(capfd, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("lightning.pytorch"), "handlers", [caplog.handler])
    fit(SMALL, "one_hot", steps=2)
    assert capfd.readouterr() == ("", "")
    assert caplog.messages == []
    assert list(tmp_path.iterdir()) == []


def test_a_process_of_a_slurm_job_trains_alone(monkeypatch):
    alone, places = fit(SMALL, "one_hot", steps=2), []

    class Place(Callback):
        def on_train_start(self, trainer, pl_module):
            cluster = trainer._accelerator_connector.cluster_environment
            places.append((cluster.global_rank(), cluster.world_size()))

    job = {"JOB_NAME": "study", "NTASKS": "4", "NTASKS_PER_NODE": "4", "PROCID": "3", "LOCALID": "3"}
    monkeypatch.setattr(os, "environ", {**os.environ, **{f"SLURM_{key}": job[key] for key in job}})
    assert fit(SMALL, "one_hot", steps=2, callbacks=[Place()]) == alone
    assert places == [(0, 1)]


def test_a_logger_gets_the_curve_and_a_checkpoint_restores_the_model(tmp_path):
    logger, saver = CSVLogger(tmp_path), ModelCheckpoint(tmp_path / "saved", every_n_train_steps=5)
    result = fit(SMALL, "shuffled_ring", seed=3, steps=5, logger=logger, callbacks=[saver])
    rows = csv.DictReader(next(tmp_path.rglob("metrics.csv")).read_text().splitlines())
    assert tuple(float(row["loss"]) for row in rows) == result.losses
    model = GridAutomaton.load_from_checkpoint(saver.best_model_path)
    assert model.predict_grid(SMALL.test_inputs[0]) == result.test_predictions[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arm": "ring"}, "not 'ring'"),
        ({"steps": 0}, "steps .* 0"),
        ({"learning_rate": 0.0}, "learning_rate .* 0.0"),
        ({"task": Task("grows", (Example(((1,),), ((1, 1),)),), (((1,),),))}, r"grows: train\[0\]"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"task": SMALL, "arm": "one_hot", **options})
