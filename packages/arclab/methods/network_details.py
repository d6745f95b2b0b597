"""What the page of a network's run shows: its answer as it forms, its losses, and what its latents hold."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from arc_tasks import Prediction
from arc_tasks.markup import COLOURS
from arclab.execution.details import Details, Heatmap, Latent
from arclab.execution.records import Records
from compressarc import History
from compressarc.architecture import TENSORS
from compressarc.puzzle import Puzzle

_FRAMES = 40
_LEAST_NATS, _LEAST_SHARE = 1, 0.05
"""A latent with a lower KL, or a component with less of its variance, isn't shown."""
_MOST_LATENTS, _MOST_COMPONENTS, _MOST_SLICES = 6, 3, 12
_AXES = {"e": "example", "c": "colour", "d": "direction", "h": "row", "w": "column"}
_ARROWS = "↓↘→↗↑↖←↙"
"""In the order of `compressarc.directions.DIRECTIONS`."""


def network_details(
    records: Records,
    history: History,
    vote: Callable[[int], Prediction],
    more_charts: Mapping[str, Mapping[str, np.ndarray]] | None = None,
) -> Details:
    """`vote` gives the prediction after a number of steps."""
    if not len(history):
        return Details()
    steps = np.unique(np.linspace(0, len(history), _FRAMES + 1).round().clip(1).astype(int)).tolist()
    guesses = history.guesses("sample")
    answers = {
        "This step's guess": {n: guesses[n - 1] for n in steps},
        "Leader of the vote": {n: tuple(first for first, _ in vote(n).attempts) for n in steps},
    }
    losses = {"loss": history.loss, "KL": history.kl, "reconstruction": history.reconstruction}
    charts: dict[str, Mapping[str, np.ndarray]] = {
        "Loss and its parts, in nats": losses,
        **(more_charts or {}),
    }
    missing = []
    assert history.latent_kl is not None
    if unknown := int(np.isnan(history.latent_kl[:, 0]).sum()):
        missing.append(f"Each latent's KL isn't known up to step {unknown:,}: the store doesn't have it.")
    if unknown < len(history):
        order = np.argsort(-history.latent_kl[-1], kind="stable")
        charts["KL of each latent, in nats"] = {_name(TENSORS[n]): history.latent_kl[:, n] for n in order}
    latents = _latents(records, len(history))
    return replace(latents, answers=answers, charts=charts, missing=[*missing, *latents.missing])


def _latents(records: Records, steps: int) -> Details:
    if not (weights := records.folder.read(f"weights-{steps}") or records.folder.read(f"state-{steps}")):
        cause = "they were freed, or the run went further or diverged"
        return Details(
            missing=[f"The latents need the weights after step {steps:,}, which aren't stored: {cause}."]
        )
    from compressarc.components import latent_components  # it imports torch

    settings = records.method.model_settings
    puzzle, found = (
        settings.puzzle(records.task),
        latent_components(records.task, settings, weights["coordinates"]),
    )
    alive = [s for s, each in found.items() if each.kl >= _LEAST_NATS and each.shares.any()]
    if not alive:
        return Details(missing=[f"No latent is drawn, since none carries {_LEAST_NATS} nat or more."])
    latents = []
    for s in sorted(alive, key=lambda s: -found[s].kl)[:_MOST_LATENTS]:
        components = {}
        for n, share in enumerate(found[s].shares[:_MOST_COMPONENTS]):
            if share >= _LEAST_SHARE:
                slices = _slices(puzzle, s, found[s].patterns[n])
                cut = f"; the strongest {_MOST_SLICES} of {len(slices)} slices" * (len(slices) > _MOST_SLICES)
                components[f"Component {n + 1}: {share:.0%} of the variance{cut}"] = _strongest(slices)
        latents.append(Latent(f"{_name(s)}: {found[s].kl:,.1f} nats", components))
    cut = f"Of the {len(alive)} latents that carry information, only the {_MOST_LATENTS} largest are drawn."
    return Details(latents=latents, missing=[cut] * (len(alive) > _MOST_LATENTS))


def _name(tensor: str) -> str:
    return " × ".join(_AXES[axis] for axis in tensor)


def _slices(puzzle: Puzzle, tensor: str, pattern: np.ndarray) -> list[Heatmap]:
    """A picture of the last two axes, for each place on the others."""
    demonstrations, tests = puzzle.demonstrations, len(puzzle.task.test_inputs)
    labels = {axis: [str(n + 1) for n in range(puzzle.lengths[axis])] for axis in "hw"} | {
        "e": [*(f"demo {n + 1}" for n in range(demonstrations)), *(f"test {n + 1}" for n in range(tests))],
        "c": [COLOURS[colour] for colour in puzzle.palette[1:]],
        "d": list(_ARROWS),
    }
    if len(tensor) == 1:
        return [Heatmap("", pattern[None], [""], labels[tensor])]
    slices = []
    for place in product(*map(range, pattern.shape[:-2])):
        title = ", ".join(labels[axis][n] for axis, n in zip(tensor, place, strict=False))
        if tensor.endswith("hw"):
            height, width = puzzle.extent[place[0]].max(axis=0)
            slices.append(Heatmap(title, pattern[place][:height, :width]))
        else:
            slices.append(Heatmap(title, pattern[place], labels[tensor[-2]], labels[tensor[-1]]))
    return slices


def _strongest(slices: list[Heatmap]) -> list[Heatmap]:
    places = np.argsort([-np.square(each.values).sum() for each in slices], kind="stable")[:_MOST_SLICES]
    return [slices[place] for place in sorted(places)]
