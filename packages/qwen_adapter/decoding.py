"""From an adapted model to two attempts: search under every view, then rescore under every view."""

import math
from collections.abc import Iterable
from itertools import islice
from statistics import fmean

from arc_optim.settings import check_count
from arc_tasks import Augmentation, Candidate, Grid, Prediction, Task
from arc_tasks.checks import parse_grid
from qwen_adapter.adaptation import Adaptation
from qwen_adapter.arguments import expect
from qwen_adapter.grammar import Grammar
from qwen_adapter.model import GridModel
from qwen_adapter.predictor import Predictor
from qwen_adapter.search import above, greedy_first
from qwen_adapter.settings import Settings
from qwen_adapter.tokens import Tokens, decode_grid, encode_grid, encode_prompt
from qwen_adapter.views import decoding_views


def solve(
    task: Task, model: GridModel, settings: Settings | None = None, *, device: str = "cpu"
) -> Prediction:
    """Adapts a fresh LoRA to the task, and decodes its answers."""
    adaptation = Adaptation(model, task, settings := settings or Settings())
    adaptation.advance(device=device)
    return predict(adaptation.adapted().to(device), task, settings)


def predict(model: GridModel, task: Task, settings: Settings) -> Prediction:
    """Decodes with the model as it is.

    A candidate's `score` is its mean log-probability over the views, and its weight is exp(score). It is
    `found` if a view has it as its greedy grid or above the cutoff, and otherwise is a runner-up.
    """
    expect(model=(model, GridModel), task=(task, Task), settings=(settings, Settings))
    model.check(task)
    ranked = []
    for test in range(len(task.test_inputs)):
        found = _search(model, task, test, settings)
        scores = rescore(model, task, test, list(found), settings)
        best_first = sorted(zip(found, scores, strict=True), key=lambda pair: -pair[1])
        ranked.append(
            tuple(
                Candidate(grid, math.exp(score), {"score": score, "found": found[grid]})
                for grid, score in best_first
            )
        )
    return Prediction(tuple(ranked), {"candidates": sum(map(len, ranked))})


def rescore(
    model: GridModel, task: Task, test: int, grids: Iterable[Grid], settings: Settings
) -> list[float]:
    """The mean log-probability, over the views, of each grid as the answer to that test input."""
    expect(model=(model, GridModel), task=(task, Task), settings=(settings, Settings))
    check_count("test", test, 0, len(task.test_inputs) - 1)
    grids = [parse_grid(grid, f"grids[{index}]") for index, grid in enumerate(grids)]
    columns = []
    for view in decoding_views(task, settings):
        prompt = _prompt(task, test, view)
        predictor = Predictor(model, prompt)
        answers = [encode_grid(view.grid(grid)) for grid in grids]
        # Sorted, each shares most of its beginning with the last, and that much is in the cache.
        scores = {a: predictor.log_probability(a) for a in sorted(answers) if model.fits(prompt + a)}
        columns.append([scores.get(answer, -math.inf) for answer in answers])
    return [fmean(row) for row in zip(*columns, strict=True)]


def _search(model: GridModel, task: Task, test: int, settings: Settings) -> dict[Grid, bool]:
    found: dict[Grid, bool] = {}
    side = max(settings.max_side, task.longest_side)
    for number, view in enumerate(decoding_views(task, settings)):
        prompt = _prompt(task, test, view)
        if model.stride:
            grammar = Grammar(min(side, model.stride - 1))
        else:
            grammar = Grammar(side, (model.context or math.inf) - len(prompt))
        predictor = Predictor(model, prompt)
        greedy, *runners_up = islice(
            greedy_first(predictor, grammar), 1 if number else settings.least_candidates
        )
        for answer in (greedy, *above(settings.cutoff, predictor, grammar)):
            found[view.inverse.grid(decode_grid(answer))] = True
        for answer in runners_up:
            found.setdefault(view.inverse.grid(decode_grid(answer)), False)
    return found


def _prompt(task: Task, test: int, view: Augmentation) -> Tokens:
    seen = view.task(task)
    return encode_prompt(seen.demonstrations, seen.test_inputs[test])
