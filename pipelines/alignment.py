"""L1 to L4: the decoder's size, whether tasks learn the same one, and whether it is a better start."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import combinations
from typing import TYPE_CHECKING

import torch
from jaxtyping import Float
from torch import Tensor

import arc_tasks
from arclab import Run, RunSpec, rebuild
from compressarc import DECODER_SIZE, Settings, parameter_count
from compressarc.layout import DECODER, Layout
from compressarc.puzzle import Puzzle
from decoder_alignment import align, cosines, leave_one_out
from pipelines.measures import summarise
from pipelines.params.alignment import AlignmentParams
from pipelines.tables import Row, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

NULLS = {"coordinate": None, "tensor": [math.prod(shape) for shape in DECODER.values()]}
"""What gets a random sign of its own under each null."""


def main(params: AlignmentParams, lab: "TrackedLab") -> None:
    write_table("alignment/sizes", [sizes(task) for task in arc_tasks.load_all(["arc1/train", "arc1/eval"])])

    tasks = arc_tasks.load_all(params.tasks)
    specs = [RunSpec(task, Settings(seed=seed)) for seed, task in enumerate(tasks, params.seed)]
    separate = lab.run_all(specs, steps=params.steps)

    smallest = sorted(specs, key=lambda spec: parameter_count(spec.task))[: params.smallest]
    common = params.seed + len(tasks)  # no task's own seed
    specs = [replace(spec, settings=replace(spec.settings, decoder_seed=common)) for spec in smallest]
    shared = lab.run_all(specs, steps=params.steps)
    write_table("alignment/pairs", [*pairs("separate", separate), *pairs("shared", shared)])

    moves = displacements(shared)
    rows = [
        {"signs": signs, **asdict(align(moves, seed=params.seed, parts=parts, draws=params.null_draws))}
        for signs, parts in NULLS.items()
    ]
    write_table("alignment/nulls", [{**row, "tasks": len(shared), "size": DECODER_SIZE} for row in rows])

    starts = [("separate", run) for run in separate] + [("shared", run) for run in shared]
    if not any(run.history.diverged for run in shared):
        names, moved = zip(*left_out(shared, moves, params.seed), strict=True)
        starts += zip(names, lab.run_all(moved, steps=params.steps), strict=True)
    write_table("alignment/runs", [{"start": start, **summarise(run)} for start, run in starts])


def sizes(task: arc_tasks.Task) -> Row:
    shapes = Layout(Puzzle.from_task(task)).shapes
    decoder = sum(math.prod(shape) for name, shape in shapes.items() if not name.startswith("latent."))
    return {"task": task.id, "parameters": parameter_count(task), "decoder_parameters": decoder}


def decoders(runs: Sequence[Run]) -> Float[Tensor, "runs decoder"]:
    return torch.stack([torch.tensor(run.coordinates[:DECODER_SIZE]) for run in runs])


def displacements(runs: Sequence[Run]) -> Float[Tensor, "runs decoder"]:
    return decoders(runs) - torch.stack([rebuild(run.spec)[1]().detach()[:DECODER_SIZE] for run in runs])


def pairs(start: str, runs: Sequence[Run]) -> list[Row]:
    weights, moves = cosines(decoders(runs)).tolist(), cosines(displacements(runs)).tolist()
    return [
        {
            "start": start,
            "task": first.spec.task.id,
            "other_task": second.spec.task.id,
            "size": DECODER_SIZE,
            "diverged": first.history.diverged or second.history.diverged,
            "weight_cosine": weights[i][j],
            "displacement_cosine": moves[i][j],
        }
        for (i, first), (j, second) in combinations(enumerate(runs), 2)
    ]


def left_out(
    runs: Sequence[Run], moves: Float[Tensor, "runs decoder"], seed: int
) -> Iterator[tuple[str, RunSpec]]:
    """Each run again, its start moved by the others' mean displacement, and as far in a random direction."""
    for index, run in enumerate(runs):
        shifts = leave_one_out(torch.zeros(DECODER_SIZE), moves, index, seed=seed)
        yield "consensus", replace(run.spec, decoder_shift=shifts.consensus.numpy())
        yield "random", replace(run.spec, decoder_shift=shifts.random.numpy())
