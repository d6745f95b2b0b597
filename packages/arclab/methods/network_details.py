"""What the page of a network's run shows: its answer as it forms, its losses, and what its latents hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from arc_tasks import Answer
from arc_tasks.markup import COLOURS, text
from arclab.execution.details import Details, Heatmap, Latent
from arclab.execution.records import Records
from arclab.execution.store import Arrays
from compressarc import History
from compressarc.architecture import TENSORS
from compressarc.puzzle import Puzzle

_LEAST_NATS, _LEAST_SHARE = 1, 0.05
"""A latent with a lower KL, or a component with less of its variance, isn't shown."""
_MOST_LATENTS, _MOST_COMPONENTS, _MOST_SLICES = 6, 3, 12
_AXES = {"e": "example", "c": "colour", "d": "direction", "h": "row", "w": "column"}
_ARROWS = "↓↘→↗↑↖←↙"
"""In the order of `compressarc.directions.DIRECTIONS`."""
NO_HISTORY = History(np.zeros(0), np.zeros(0), np.zeros((0, 2), np.int32), np.zeros((0, 2)), ())


class NetworkRecords(Records[Any]):
    def history(self) -> History:
        raise NotImplementedError

    def curves(self) -> Mapping[str, np.ndarray]:
        history = self.history()
        return {"loss": history.loss, "kl": history.kl, "reconstruction": history.reconstruction}

    def first_guesses(self) -> Mapping[Answer, int]:
        return self.history().first_guesses()

    def fitted_demonstrations(self) -> Answer | None:
        if not (weights := _weights(self, steps := len(self.history()))):
            return None
        from compressarc.components import fitted_demonstrations  # it imports torch

        return fitted_demonstrations(self.task, self.method.model_settings, weights["coordinates"], steps)


def network_details(
    records: Records,
    history: History,
    leaders: Sequence[Answer],
    more_charts: Mapping[str, Mapping[str, np.ndarray]] | None = None,
) -> Details:
    """`leaders` has the first attempt after each step."""
    answers = {"This step's guess": history.guesses("sample"), "Leader of the vote": leaders}
    of_kl, of_reconstruction = (f"{weight:g}" for weight in history.loss_weights)
    losses = {"loss": history.loss, "KL": history.kl, "reconstruction": history.reconstruction}
    charts: dict[str, Mapping[str, np.ndarray]] = {
        f"Loss = {of_kl} × KL + {of_reconstruction} × reconstruction, in nats": losses,
        **(more_charts or {}),
    }
    missing = []
    assert history.latent_kl is not None
    if unknown := int(np.isnan(history.latent_kl[:, 0]).sum()):
        missing.append(f"Each latent's KL isn't known up to step {unknown:,}: the store doesn't have it.")
    last = history.latent_kl[-1]
    if unknown < len(history):
        charts["KL of each latent, in nats"] = {
            _name(TENSORS[n]) + " (unused)" * bool(last[n] < _LEAST_NATS): history.latent_kl[:, n]
            for n in np.argsort(-last, kind="stable")
        }
    latents = _latents(records, len(history), dict(zip(TENSORS, last.tolist(), strict=True)))
    by_step = {title: dict(enumerate(each, 1)) for title, each in answers.items()}
    return replace(latents, answers=by_step, charts=charts, missing=[*missing, *latents.missing])


def _weights(records: Records, steps: int) -> Arrays | None:
    return records.folder.read(f"weights-{steps}") or records.folder.read(f"state-{steps}")


def _latents(records: Records, steps: int, last_kl: Mapping[str, float]) -> Details:
    """The weights are one update beyond the last step, so a latent's KL is its curve's, if that is known."""
    if not (weights := _weights(records, steps)):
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
    found = {s: each if np.isnan(last_kl[s]) else replace(each, kl=last_kl[s]) for s, each in found.items()}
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
        latents.append(Latent(f"{_name(s)}: {text(found[s].kl)} nats", components))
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
