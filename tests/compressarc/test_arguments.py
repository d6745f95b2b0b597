"""A public function gives the right result, or says what is wrong with its arguments."""

import math

import numpy as np
import pytest
import torch

import compressarc
from arc_tasks import Example, Task
from compressarc import DECODER_SIZE, Model, Settings, Snapshots, Solution, Training, Vote, conditioned
from compressarc.conditioned.model import ConditionedModel

SMALL = Settings(layers=1)
TASK = Task("swap", (Example(((1, 0), (0, 2)), ((2, 0), (0, 1))),), (((2, 2), (1, 0)),))
OTHER = Task("other", TASK.demonstrations, (((2, 2, 1),),))


@pytest.fixture(scope="module")
def run():
    (run := Training(TASK, SMALL)).advance(2)
    return run


def one_pass(run, step):
    return run.module.model(run.theta, run.module.model.noise(run.theta, seed=0, step=0), step)


def hinted(**options):
    return conditioned.HintedTask(TASK.id, TASK.demonstrations, TASK.test_inputs, **options)


REFUSED = {
    "steps must be a whole number, at least 1": lambda run: compressarc.solve(TASK, steps=0),
    "steps must be a whole number, at least 0, not 2.5": lambda run: run.advance(2.5),
    "steps must be a whole number, at least 0, not nan": lambda run: run.advance(math.nan),
    "steps must be a whole number, at least 0, not -1": lambda run: run.history.until(-1),
    "most must be": lambda run: run.history.prediction(most=-1),
    "count must be": lambda run: run.sample(0),
    "every must be": lambda run: Snapshots(every=True),
    "device must be auto": lambda run: Training(TASK, device="gpu"),
    "the device is cuda:99": lambda run: Training(TASK, device="cuda:99"),
    r"must be compressarc\.Settings": lambda run: compressarc.solve(TASK, settings=conditioned.Settings()),
    r"must be compressarc\.conditioned\.Settings": lambda run: ConditionedModel(TASK, SMALL),
    "decoder_shift must be a vector": lambda run: Training(TASK, decoder_shift=torch.ones(1)),
    "76068 finite numbers": lambda run: Training(TASK, decoder_shift=np.full(DECODER_SIZE, np.nan)),
    "step with no closure": lambda run: Training(TASK, Settings(optimizer="torch.optim:LBFGS")),
    r"must take \(parameters, lr\)": lambda run: Training(TASK, Settings(optimizer="math:tau")),
    "the state is of another run": lambda run: Training(OTHER, SMALL).load_state_dict(run.state_dict()),
    "it has no updates": lambda run: run.load_state_dict({"coordinates": run.theta}),
    "it has no wrong_cells": lambda run: conditioned.Training(TASK).load_state_dict(run.state_dict()),
    "the module trains on another": lambda run: Vote(OTHER).follow(run.module),
    "step must be 0 or more": lambda run: one_pass(run, -1),
    "this task takes": lambda run: run.module.model.views(run.theta[1:]),
    "this run trains": lambda run: compressarc.pack(OTHER, SMALL, run.theta, 8),
    "bits must be": lambda run: compressarc.pack(TASK, SMALL, run.theta, 17),
    "conditioned can't be packed": lambda run: compressarc.pack(TASK, conditioned.Settings(), run.theta, 8),
    "backend must be one of": lambda run: compressarc.estimated_memory(TASK, backend="cuda"),
    r"hints\[0\]\[1\] row 0 column 0": lambda run: hinted(hints=((((1,),), ((10,),)),)),
    "each from 1 to 128": lambda run: hinted(output_sizes=((0, 2),)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_argument_is_refused(run, message):
    with pytest.raises(ValueError, match=message):
        REFUSED[message](run)


def test_arrays_serve_where_tensors_do(run):
    data = compressarc.pack(TASK, SMALL, run.theta.numpy(), 16)
    assert data == compressarc.pack(TASK, SMALL, run.module.weights.coordinates, 16)
    model, theta = compressarc.unpack(data, TASK)
    assert model.settings == SMALL
    torch.testing.assert_close(theta, run.theta, atol=1e-3, rtol=0)
    moved = Training(TASK, decoder_shift=np.ones(DECODER_SIZE)).theta - Model(TASK).initial_parameters(seed=0)
    assert moved.round().tolist() == [1] * DECODER_SIZE + [0] * (len(moved) - DECODER_SIZE)


def black(side):
    return ((0,) * side,) * side


@pytest.mark.parametrize(
    ("shown", "asked", "published", "by_rule"),
    [
        ([(2, 4), (3, 6)], 4, (6, 0), (8, 1)),
        ([(2, 2)], 5, (5, 1), (5, 1)),
        ([(2, 3), (4, 3)], 5, (3, 1), (3, 1)),
        ([(2, 4)], 2, (4, 1), (4, 1)),
        ([(2, 4)], 3, (4, 0), (4, 0)),
        ([(2, 7), (3, 1), (4, 5)], 5, (7, 0), (7, 0)),
    ],
    ids=["doubled", "same", "fixed", "as shown", "fixed or doubled", "no rule"],
)
def test_an_all_black_task_has_the_vote_only_for_a_size_that_it_shows(shown, asked, published, by_rule):
    """Each expectation is the answer's side, and its share of the vote."""
    task = Task("black", tuple(Example(black(a), black(b)) for a, b in shown), (black(asked),))
    side, share = published
    assert compressarc.solve(task) == Solution(((black(side),) * 2,), (float(share), 0.0))
    for settings, (side, share) in ((None, by_rule), (conditioned.Settings(predict_size=False), published)):
        [[only]] = conditioned.blank(task, settings).candidates
        assert (only.grid, only.weight) == (black(side), share)
