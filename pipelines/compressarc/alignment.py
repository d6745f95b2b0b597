"""L1 to L4: the decoder's size, whether tasks learn the same one, and whether it is a better start."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import arc_tasks
from arc_tasks.settings import Count, CountOrZero, Number, Positive
from arclab import RunSpec, rebuild
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import DECODER_SIZE, Settings, parameter_count
from compressarc.layout import DECODER, Layout
from compressarc.puzzle import Puzzle
from pipelines.blocks import Block, Several, Share, TaskId
from pipelines.compressarc.measures import summarise
from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.findings import Evidence, Finding, claim, some
from pipelines.report.sections import Content, section
from pipelines.study import Study
from pipelines.tables import Row, write_table
from pipelines.tracked import TrackedLab

NULLS = {"coordinate": None, "tensor": [math.prod(shape) for shape in DECODER.values()]}
"""What gets a random sign of its own under each null."""

_COSINES = {
    "weights,\nseparate starts": ("separate", "weight_cosine"),
    "displacements,\nseparate starts": ("separate", "displacement_cosine"),
    "displacements,\nshared start": ("shared", "displacement_cosine"),
}


class Params(Block):
    tasks: Several[TaskId]
    smallest: Annotated[Count, Field(ge=2)]
    seed: CountOrZero
    steps: Count
    null_draws: Count

    def model_post_init(self, _: object) -> None:
        if self.smallest > len(self.tasks):
            raise ValueError(f"smallest is {self.smallest}, but there are only {len(self.tasks)} tasks")


def check(study: Study) -> None:
    draws, percentile = study.alignment.null_draws, study.claims.L3.percentile
    if (draws + 1) * (100 - percentile) < 100:
        cause = f"{draws} draws can't show the percentile {percentile:g}"
        raise arc_tasks.InputError(f"params.yaml: alignment.null_draws: {cause}")


def main(params: Params, lab: TrackedLab) -> None:
    from decoder_alignment import align  # it imports torch, which only this stage should wait for

    write_table("alignment/sizes", [sizes(task) for task in arc_tasks.load_all(["arc1/train", "arc1/eval"])])

    tasks = arc_tasks.load_all(params.tasks)
    specs = [RunSpec(task, Settings(seed=seed)) for seed, task in enumerate(tasks, params.seed)]
    separate = lab.run_all(specs, steps=params.steps)

    smallest = sorted(specs, key=lambda spec: parameter_count(spec.task))[: params.smallest]
    common = params.seed + len(tasks)  # no task's own seed
    specs = [RunSpec(spec.task, spec.settings, decoder_seed=common) for spec in smallest]
    shared = lab.run_all(specs, steps=params.steps)
    write_table("alignment/pairs", [*pairs("separate", separate), *pairs("shared", shared)])

    _, moves = decoders(shared)
    nulls = []
    for signs, parts in NULLS.items():
        found = asdict(align(moves, seed=params.seed, parts=parts, draws=params.null_draws))
        nulls.append({"signs": signs, **found, "tasks": len(shared), "size": DECODER_SIZE})
    write_table("alignment/nulls", nulls)

    starts = [("separate", run) for run in separate] + [("shared", run) for run in shared]
    if not any(run.history.diverged for run in shared):
        names, moved = zip(*left_out(shared, moves, params.seed), strict=True)
        starts += zip(names, lab.run_all(moved, steps=params.steps), strict=True)
    write_table("alignment/runs", [{"start": start, **summarise(run)} for start, run in starts])


def sizes(task: arc_tasks.Task) -> Row:
    shapes = Layout(Puzzle.from_task(task)).shapes
    decoder = sum(math.prod(shape) for name, shape in shapes.items() if not name.startswith("latent."))
    return {"task": task.id, "parameters": parameter_count(task), "decoder_parameters": decoder}


def decoders(runs: Sequence[CompressARCRun]) -> tuple[Any, Any]:
    """The trained weights, a row for each run, and their displacements from the start."""
    import torch

    weights = torch.stack([torch.tensor(run.coordinates[:DECODER_SIZE]) for run in runs])
    return weights, weights - torch.stack([rebuild(run.spec)[1]().detach()[:DECODER_SIZE] for run in runs])


def pairs(start: str, runs: Sequence[CompressARCRun]) -> list[Row]:
    from decoder_alignment import cosines

    weights, moves = (cosines(each).tolist() for each in decoders(runs))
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


def left_out(runs: Sequence[CompressARCRun], moves: Any, seed: int) -> Iterator[tuple[str, RunSpec]]:
    """Each run again, its start moved by the others' mean displacement, and as far in a random direction."""
    from decoder_alignment import leave_one_out

    for index, run in enumerate(runs):
        shifts = leave_one_out(moves.new_zeros(DECODER_SIZE), moves, index, seed=seed)
        yield "consensus", RunSpec(run.spec.task, run.spec.settings, decoder_shift=shifts.consensus.numpy())
        yield "random", RunSpec(run.spec.task, run.spec.settings, decoder_shift=shifts.random.numpy())


@claim(
    "The decoder is the same size for every task",
    published="{parameters:,} parameters for every task",
    measured="the published size for {tasks_exact} of {n} tasks",
    rule="the decoder has exactly {parameters} parameters for every task",
)
def l1(evidence: Evidence, parameters: Count) -> Finding:
    counts = some(evidence["alignment/sizes"].decoder_parameters)
    exact = counts == parameters
    measured = {"parameters": counts.mode().min(), "tasks_exact": exact.sum()}
    return Finding(exact.all(), len(counts), measured)


@claim(
    "Decoders trained from separate starts are at right angles",
    published="cosines at chance level",
    measured="mean absolute cosine {times_chance:.2f} times chance, over {n} pairs of decoders",
    rule="the weights' mean absolute cosine is under {times_chance} times chance",
)
def l2(evidence: Evidence, times_chance: Positive) -> Finding:
    pairs = evidence["alignment/pairs"]
    separate = pairs[pairs.start == "separate"]
    pairs = some(separate[~separate.diverged])
    times = (pairs.weight_cosine.abs() * pairs["size"] ** 0.5).mean()
    measured = {
        "times_chance": times,
        "weight_cosine": pairs.weight_cosine.abs().mean(),
        "displacement_cosine": pairs.displacement_cosine.abs().mean(),
        "pairs_diverged": separate.diverged.sum(),
    }
    return Finding(times < times_chance, len(pairs), measured)


@claim(
    "Decoders trained from one start move a little alike",
    published="cosine {times_isotropic_chance} times chance; at most {shared_part:.0%} of the movement is "
    "shared",
    measured="cosine {times_isotropic_chance:.1f} times chance; {shared_part:.1%} of the movement is "
    "shared, over {n} tasks",
    rule="the displacements' mean cosine is above percentile {percentile} of the test with a random sign "
    "for each coordinate, and the shared part is under {shared_part:.0%}",
)
def l3(evidence: Evidence, percentile: Annotated[Number, Field(gt=0, lt=100)], shared_part: Share) -> Finding:
    nulls = some(evidence["alignment/nulls"].dropna(subset="mean_cosine").set_index("signs"))
    found = nulls.loc["coordinate"]
    measured = {
        "mean_cosine": found.mean_cosine,
        "times_isotropic_chance": found.mean_cosine * math.sqrt(found["size"]),
        "times_null_chance": found.mean_cosine / found.chance,
        "p_value": found.p_value,
        "p_value_by_tensor": nulls.p_value.get("tensor"),
        "shared_part": found.shared_part,
        "shared_length": found.shared_length,
    }
    # To be above a percentile of the null is to have a p-value of at most what it leaves.
    aligned = found.p_value <= (100 - percentile) / 100
    return Finding(aligned and found.shared_part < shared_part, found.tasks, measured)


@claim(
    "Starting from other tasks' consensus doesn't help",
    published="scores worse than a start moved in a random direction",
    measured="scores better than a start moved in a random direction on {better_than_random} of {n} tasks",
    rule="the consensus scores better than the random direction on at most {at_most} tasks",
)
def l4(evidence: Evidence, at_most: CountOrZero) -> Finding:
    runs = evidence["alignment/runs"].set_index("task")
    consensus, random, unchanged = (runs[runs.start == start] for start in ("consensus", "random", "shared"))
    better = some(consensus).score.lt(random.score).sum()
    measured = {
        "better_than_random": better,
        "better_than_unchanged": consensus.score.lt(unchanged.score).sum(),
        "tasks_lost": (unchanged.solved & ~consensus.solved).sum(),
        "tasks_gained": (consensus.solved & ~unchanged.solved).sum(),
    }
    return Finding(better <= at_most, len(consensus), measured)


@section("Decoder cosines", "L1", "L2", "L3", "L4")
def decoder_cosines(evidence: Evidence) -> Content:
    pairs, runs = evidence["alignment/pairs"], evidence["alignment/runs"]
    figure, (left, right) = panels(2, height=4.8, width_ratios=(5, 4))
    chance = pairs["size"].max() ** -0.5
    left.axhspan(-chance, chance, color=GREY, alpha=0.25, linewidth=0, label="chance level")
    for place, (start, column) in enumerate(_COSINES.values()):
        values = pairs[column][pairs.start == start]
        spread = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
        left.plot(place + spread, values, "o", color=BLUE, markersize=4)
    left.set_xticks(range(len(_COSINES)), list(_COSINES), fontsize=9)
    left.set_xlim(-0.5, len(_COSINES) - 0.5)
    label(left, "One dot a pair of decoders", y="cosine similarity")

    scores = runs.pivot(index="task", columns="start", values="score").dropna(subset="shared")
    ratios = scores.reindex(columns=["consensus", "random"]).div(scores.shared, axis=0)
    right.axvline(1, color=GREY, linestyle=":")
    right.plot(ratios.consensus, ratios.index, "o", color=BLUE, label="by the consensus")
    right.plot(ratios.random, ratios.index, "s", color=ORANGE, label="in a random direction")
    right.margins(0.15)
    label(right, "Moving the start", "score ÷ unmoved score (lower is better)", "task")

    starts = runs.start.value_counts()
    return Content(
        figure,
        "The *decoder* is the part of the network whose size doesn't depend on the task. Decoders are "
        f"trained from separate random starts on {starts.get('separate', 0)} tasks, and from one shared "
        f"start on {starts.get('shared', 0)}. A *displacement* is the trained weights minus their start. "
        "*Chance* is the typical cosine of two random directions, 1/√(number of weights). Each task with the "
        "shared start is then trained twice more: with the start moved by the *consensus*, which is the "
        "other tasks' mean displacement, and with it moved as far in a random direction.",
        headline="From separate starts, decoders' cosines are {L2.times_chance:.2f} × chance. From a shared "
        "start, their displacements' are {L3.times_isotropic_chance:.1f} × chance. The consensus beats a "
        "random direction on {L4.better_than_random} of {L4.n} tasks.",
        findings="The decoder has {L1.parameters:,} parameters in {L1.tasks_exact} of {L1.n} tasks. From "
        "separate starts, the weights' mean absolute cosine is {L2.weight_cosine:.4f}. From a shared start, "
        "the displacements' mean cosine is {L3.mean_cosine:.3f}. It has p = {L3.p_value:.2g} in a test that "
        "gives each coordinate a random sign, and p = {L3.p_value_by_tensor:.2g} with a random sign for each "
        "tensor. The part that the displacements share is {L3.shared_part:.1%} of their squared length, or "
        "{L3.shared_length:.0%} of their length.\n\nThe consensus start scores better than the random one on "
        "{L4.better_than_random} of {L4.n} tasks, and better than the unmoved one on "
        "{L4.better_than_unchanged}. Compared with the unmoved start, {L4.tasks_lost} tasks stop being "
        "solved and {L4.tasks_gained} become solved.",
    )
