"""Lists, arrays, iterators and whole numbers give the right result, and what can't is refused in one line."""

import math

import numpy as np
import pytest
import torch
from torch import nn

import arc_diagnostics
import arc_losses
import arc_optim
import decoder_alignment
import grid_automaton
import qwen_adapter
from arc_losses import functional as F
from arc_optim import Evolution, EvolutionSettings, Subspace, SubspaceModel
from arc_tasks import Example, Task

GRID, OTHER = ((1, 2), (3, 4)), ((1, 2), (3, 0))
TASK = Task("same", (Example(GRID, GRID),), (OTHER,))
SETTINGS = qwen_adapter.Settings(views=2)
MODEL = qwen_adapter.create(qwen_adapter.Shape(hidden=8, intermediate=8, layers=1, head_size=2, stride=4))
ROWS = [[1, 2, 0], [3, 1, 1], [0, 4, 2]]

FORMS = {
    "list": lambda values: np.array(values).tolist(),
    "iterator": iter,
    "array": np.array,
    "reversed view": lambda values: np.array(values[::-1], dtype=np.uint8)[::-1],
    "list of arrays": lambda values: list(np.array(values)),
    "integer tensor": torch.tensor,
    "list of tensors": lambda values: list(torch.tensor(values)),
}


def floats(values):
    return torch.tensor(values, dtype=torch.float32)


def evolved(start, losses):
    (search := Evolution(start, EvolutionSettings(population=4))).tell(losses)
    return [candidate.vector for candidate in search.ask()]


def pretraining_data(tasks):
    return qwen_adapter.Pretraining(MODEL, tasks, qwen_adapter.PretrainingSettings(steps=1)).sequence(0)


VECTORS = {
    "Evolution": lambda f: evolved(f([0, 1, 2]), f([3, 1, 2, 5])),
    "centred_ranks": lambda f: arc_optim.centred_ranks(f([3, 1, 1, 7])).float(),
    "quantise": lambda f: arc_optim.quantise(f([3, 1, 1, 7]), 2),
    "pack": lambda f: list(arc_optim.pack(f([3, 1, 1, 7]), 2)),
    "Subspace": lambda f: Subspace(f([3, 1, 1, 7, 2]), 2, seed=0)(f([1, 2])),
    "cosines": lambda f: decoder_alignment.cosines(f(ROWS)),
    "align": lambda f: vars(decoder_alignment.align(f(ROWS), seed=0, draws=9)),
    "leave_one_out": lambda f: decoder_alignment.leave_one_out(f([0, 0, 1]), f(ROWS), 0, seed=0),
    "auc": lambda f: arc_diagnostics.auc(f([3, 1, 2]), f([0, 1, 1])),
    "permutation_p_value": lambda f: arc_diagnostics.permutation_p_value(
        arc_diagnostics.auc, f([3, 1, 2]), f([0, 1, 1]), seed=0
    ),
}
GRIDS = {
    "distinct_answers": lambda f: arc_diagnostics.distinct_answers(f([[GRID], [OTHER], [GRID]])),
    "settled_from": lambda f: arc_diagnostics.settled_from(f([[OTHER], [GRID], [GRID]]), f([GRID])),
    "cell_accuracy": lambda f: arc_diagnostics.cell_accuracy(f([OTHER]), f([GRID])),
    "cell_accuracies": lambda f: arc_diagnostics.cell_accuracies(f([[OTHER], [GRID]]), f([GRID])),
    "error_rates": lambda f: arc_diagnostics.error_rates(f([[OTHER], [GRID]]), f([GRID])),
    "accuracies": lambda f: vars(
        grid_automaton.accuracies(inputs=f([OTHER]), predictions=f([GRID]), answers=f([GRID]))
    ),
    "rescore": lambda f: qwen_adapter.rescore(MODEL, TASK, 0, f([GRID, OTHER]), SETTINGS),
}


@pytest.fixture(autouse=True)
def _as_users_call_them(monkeypatch):
    """Without the checks of annotations that pytest adds, which would refuse these arguments first."""
    monkeypatch.setattr("jaxtyping.config.jaxtyping_disable", True)


@pytest.mark.parametrize("name", VECTORS | GRIDS)
def test_every_form_of_the_same_numbers_gives_the_same_result(name):
    call = (VECTORS | GRIDS)[name]
    expected = call(floats if name in VECTORS else tuple)
    for form, make in FORMS.items():
        torch.testing.assert_close(call(make), expected, rtol=0, atol=0, msg=form)


def test_iterators_of_other_things_are_read_once():
    assert pretraining_data(iter([TASK])) == pretraining_data([TASK])
    rows = floats(ROWS)
    found, expected = (
        decoder_alignment.align(rows, seed=0, draws=9, parts=p) for p in (iter([1, 2]), [1, 2])
    )
    assert found == expected


def pretrain(**options):
    qwen_adapter.pretrain(MODEL, [TASK], qwen_adapter.PretrainingSettings(steps=1), "unused", **options)


REFUSALS = {
    "parameters_to_vector": lambda: arc_optim.quantise(nn.Linear(2, 2), 4),
    "start must be a tensor": lambda: Evolution("123", EvolutionSettings()),
    "start must be finite": lambda: Evolution([math.nan], EvolutionSettings()),
    "noise must be positive": lambda: EvolutionSettings(noise="0.1"),
    "seed must be a whole number, got 0.5": lambda: arc_optim.generator(0.5, "noise"),
    "origin must be flat": lambda: Subspace(torch.ones(3, 3), 2, seed=0),
    "origin must be real": lambda: Subspace(np.array([1j, 2j]), 2, seed=0),
    "model must be a torch.nn.Module": lambda: SubspaceModel(torch.ones(3), 2, seed=0),
    "model must be a SubspaceModel": lambda: arc_optim.pack_model(nn.Linear(2, 2), 4),
    "note must be bytes": lambda: arc_optim.pack([1.0], 4, note="seed"),
    "data must be bytes": lambda: arc_optim.unpack("weights.bin"),
    "logits must be a tensor": lambda: F.focal_loss(np.ones((1, 2)), torch.tensor([0])),
    "logits must be floating": lambda: F.focal_loss(torch.tensor([[1, 2]]), torch.tensor([0])),
    "target must be a tensor": lambda: F.circular_targets([0]),
    "weight must be a tensor": lambda: arc_losses.FocalLoss(weight=[1.0, 2.0]),
    "gamma must be": lambda: F.focal_loss(torch.ones(1, 2), torch.tensor([0]), gamma="2"),
    "2.5 replicas": lambda: F.decode_colours(torch.ones(1, 10), replicas=2.5),
    "dtype must be floating": lambda: F.circular_targets(torch.tensor(0), dtype=torch.int64),
    "loss must be a module or a function": lambda: arc_losses.for_causal_lm(arc_losses.FocalLoss),
    "a grid of numbers for each test input": lambda: arc_diagnostics.holds([np.array(GRID)], [GRID]),
    "an answer must hold": lambda: arc_diagnostics.distinct_answers("abc"),
    "gains must be from -1 to 1": lambda: arc_diagnostics.paired_difference([50, 0]),
    "every run must have a task": lambda: arc_diagnostics.competing([1, math.nan], [1, 2]),
    "index must be a whole": lambda: decoder_alignment.leave_one_out([0, 0, 0], ROWS, 0.5, seed=0),
    "task must be a Task, such as": lambda: grid_automaton.fit("0d3d703e", "one_hot"),
    "not a colour": lambda: grid_automaton.GridAutomaton("one_hot").predict_grid([[-1]]),
    "model must be a GridModel": lambda: qwen_adapter.solve(TASK, "my-model"),
    "task must be a Task, not a str": lambda: pretraining_data("0d3d703e"),
    "test must be a whole number from 0 to 0": lambda: qwen_adapter.rescore(MODEL, TASK, 1, [GRID], SETTINGS),
    "is 10, not a colour": lambda: qwen_adapter.rescore(MODEL, TASK, 0, [[[10]]], SETTINGS),
    "save_every must be": lambda: pretrain(save_every=0),
    "accelerator must be": lambda: pretrain(accelerator="gpu"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_has_no_meaning_is_refused_in_one_line(message):
    with pytest.raises(ValueError, match=message) as refusal:
        REFUSALS[message]()
    assert "\n" not in str(refusal.value)
