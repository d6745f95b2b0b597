"""A few numbers from each kind of run and measure. Costly stages depend on these, and not on the packages.

A file is written again only if one of its numbers has moved by more than rounding. Its `edits` are the
method's version, which is raised for a change that a few steps can't show.
"""

import json
import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from typing import Any

import arc_diagnostics
import arc_tasks
import compressarc
import program_search
import qwen_adapter as qwen
from arc_diagnostics import cell_accuracies, distinct_answers, error_rates, holds, settled_from
from arc_tasks import Example, Task, write_atomically
from arclab.methods import CompressARCMethod, ConditionedMethod, EnsembleMethod, QwenMethod, SearchMethod
from arclab.methods.ensemble import method, run
from arclab.methods.qwen import quiet_progress_bars
from compressarc import conditioned
from pipelines.tables import RESULTS
from pipelines.tracked import TrackedLab

TOLERANCE = 1e-4
"""Back ends and processors agree on these numbers within 2e-5."""

_PAIRS = Example(((1, 0), (0, 2)), ((2, 0), (0, 1))), Example(((0, 1), (1, 2)), ((0, 2), (2, 1)))
TASK = Task("tiny", _PAIRS, (((2, 2), (1, 0)),))
KINDS = {
    "adam": compressarc.Settings(),
    "subspace": compressarc.Settings(subspace=50, scale_steps=True, seed=1, decoder_seed=2),
    "es": compressarc.Settings(optimizer="es", population=4),
    "es in a subspace": compressarc.Settings(optimizer="es", population=4, subspace=50, scale_steps=True),
}

Figures = Iterator[tuple[str, Any]]


def main(lab: TrackedLab) -> None:
    probes = _qwen, _compressarc, _conditioned, _automaton, _search, _ensemble, _tasks
    here: Any = map if lab.workers.compute.scheduler else lab.map  # a cluster has its own packages
    for name, figures in here(_probe, probes):
        path = RESULTS / "fingerprints" / f"{name}.json"
        present = json.loads(text := json.dumps(figures, indent=1, default=lambda value: value.tolist()))
        known = json.loads(path.read_bytes()) if path.exists() else {}
        if moved := [key for key in present | known if not agree(present.get(key), known.get(key))]:
            print(f"{path}: {', '.join(moved)} changed" if known else f"{path} is new")
            write_atomically(path, f"{text}\n".encode())


def agree(one: Any, other: Any) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(agree, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=TOLERANCE)
    return one == other


def _probe(probe: Callable[[], Figures]) -> tuple[str, dict[str, Any]]:
    return probe.__name__.lstrip("_"), dict(probe())


def _tasks() -> Figures:
    """Which tasks are drawn, how they are turned, and how guesses are measured against their answers."""
    for split in arc_tasks.SPLITS:
        yield split, [task.digest[:8] for task in arc_tasks.sample(split, 3, seed=0)]
    yield "design", [task.id for task in arc_tasks.load_all("arc1/design")[::100]]
    yield "view", arc_tasks.Augmentation.draw(TASK, "key", symmetry=5).task(TASK).digest[:8]
    yield "canonical", repr(arc_tasks.canonical(TASK.demonstrations[1]))
    truth, guesses = TASK.grids[:1], [(grid,) for grid in (*TASK.grids, ((1,),), TASK.grids[0])]
    yield "cells", [cell_accuracies(guesses, truth), error_rates(guesses, truth)]
    yield "answers", [distinct_answers(guesses), holds(guesses[1:3], truth), settled_from(guesses, truth)]


def _compressarc() -> Figures:
    import torch

    import arc_optim
    from decoder_alignment import align, cosines, leave_one_out

    yield "edits", CompressARCMethod.version
    for kind, settings in KINDS.items():
        untrained = (training := compressarc.Training(TASK, settings)).sample(2)
        training.advance(1)
        moment = training.state_dict()["exp_avg"].double().norm().item()
        yield f"first gradient, {kind}", [untrained.loss, moment]
    vectors = torch.arange(900.0, dtype=torch.float64).square().sin().view(3, 300)
    yield "packing", [len(data := arc_optim.pack(vectors[0].float(), 3)), arc_optim.unpack(data)[0].norm()]
    yield "alignment", [cosines(vectors)[0, 1], *astuple(align(vectors, seed=0, draws=9))]
    shifts = leave_one_out(torch.zeros_like(vectors[0]), vectors, 0, seed=0)
    yield "consensus", [shifts.consensus.norm(), shifts.random.norm()]
    for kind, settings in KINDS.items():
        (training := compressarc.Training(TASK, settings)).advance(3)
        yield kind, [*training.history.kl, training.history.reconstruction[0], training.history.scores[0, 0]]


def _conditioned() -> Figures:
    yield "edits", ConditionedMethod.version
    yield "defaults", ConditionedMethod().settings()
    # On so small a task, rounding alone moves this model's float32 gradient by 1e-3.
    training: Any = conditioned.Training(TASK, backend="torch")
    model, theta = training.module.model, training.theta.double().requires_grad_()
    (loss := model(theta, model.noise(theta, seed=0, step=0), 0).loss).backward()
    yield "first gradient", [loss.item(), theta.grad.norm().item()]
    yield "interval", astuple(arc_diagnostics.paired_difference([1, 0.5, 0, 0]))


def _search() -> Figures:
    yield "edits", SearchMethod.version
    yield "primitives", " ".join(f"{each.name}:{each.bits}" for each in program_search.OPERATIONS.values())
    for task in arc_tasks.load_all("arc1/design")[::50]:
        result = program_search.search(task, program_search.Settings(effort=0.1))
        yield task.id, [result.work, *(program.bits for program in result.programs[:3])]


def _ensemble() -> Figures:
    yield "defaults", [method.NUMERICS, (default := EnsembleMethod()).settings()]
    yield "steps", [default.training_steps(work, share) for work in (0.01, 0.1) for share in (0.05, 1)]
    for task in arc_tasks.load_all("arc1/design")[::100]:
        learner = run.EnsembleRun(replace(default, effort=0.01, network_work=0, hints=8), task, "cpu")
        learner.advance(default.steps, math.inf)
        [column, *_], hints = learner.prediction().candidates, learner.notes.hints
        broken = [each.evidence["habits_broken"] for each in column]
        yield task.id, [run.doubt(arc_tasks.Prediction.from_json(learner.notes.searched)), len(hints), broken]


def _automaton() -> Figures:
    from grid_automaton import ARMS, accuracies, fit, is_eligible

    for arm in ARMS:
        yield arm, fit(TASK, arm, steps=3).losses
    yield "eligible", sum(map(is_eligible, arc_tasks.load_all("arc1/train")))
    found = accuracies(inputs=TASK.grids[:2], predictions=TASK.grids[2:4], answers=TASK.grids[3:])
    yield "accuracy", astuple(found)


def _qwen() -> Figures:
    quiet_progress_bars()
    yield "edits", QwenMethod.version
    heads = {"heads": 2, "key_value_heads": 1, "head_size": 8}
    shape = qwen.Shape(hidden=24, intermediate=32, layers=2, stride=4, **heads)
    model, briefly = qwen.create(shape), qwen.PretrainingSettings(steps=2, learning_rate=0.01)
    with tempfile.TemporaryDirectory() as folder:
        yield "pretraining", qwen.pretrain(model, [TASK], briefly, folder)
    settings = qwen.Settings(steps=3, learning_rate=0.01, views=2)
    for loss in qwen.LOSSES:
        yield loss, qwen.solve(TASK, model, replace(settings, loss=loss)).candidates[0][0].evidence["score"]
