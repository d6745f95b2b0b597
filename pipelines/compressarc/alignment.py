"""L1 to L4: the decoder's size, whether tasks learn the same one, and whether it is a better start."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

import arc_tasks
from arc_diagnostics import Estimate
from arc_tasks.settings import Count
from arclab import RunSpec, rebuild
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import DECODER_SIZE, Settings, parameter_count
from compressarc.layout import DECODER, Layout
from compressarc.puzzle import Puzzle
from pipelines.blocks import Block, Several, TaskId, own_seed
from pipelines.compressarc.measures import summarise
from pipelines.report.drawing import BLUE, GREY, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, section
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
    group: Annotated[Count, Field(ge=2)]
    seeds: Count
    steps: Count
    null_draws: Count

    def model_post_init(self, _: object) -> None:
        if len(self.tasks) % self.group:
            raise ValueError(f"{len(self.tasks)} tasks can't be dealt into groups of {self.group}")


def main(params: Params, lab: TrackedLab) -> None:
    write_table("alignment/sizes", [sizes(task) for task in arc_tasks.load_all(["arc1/train", "arc1/eval"])])
    tables = defaultdict(list)
    for number, specs in enumerate(groups(params), 1):
        for name, row in measure(specs, params, lab):
            tables[name].append({"group": number, **row})
    for name, rows in tables.items():
        write_table(f"alignment/{name}", rows)


def groups(params: Params) -> Iterator[list[RunSpec]]:
    """Each repeat has other seeds, and deals the tasks anew."""
    for repeat in range(params.seeds):
        tasks = arc_tasks.load_all(np.random.RandomState(repeat).permutation(params.tasks).tolist())
        specs = [RunSpec(task, Settings(seed=own_seed(task, repeat))) for task in tasks]
        yield from (specs[first : first + params.group] for first in range(0, len(specs), params.group))


def measure(specs: Sequence[RunSpec], params: Params, lab: TrackedLab) -> Iterator[tuple[str, Row]]:
    """One group's rows, each with the name of its table."""
    from decoder_alignment import align  # it imports torch, which only this stage should wait for

    common = max(spec.settings.seed for spec in specs) + 1  # no task's own seed
    alike = [RunSpec(spec.task, spec.settings, decoder_seed=common) for spec in specs]
    runs = lab.run_all([*specs, *alike], steps=params.steps)
    separate, shared = runs[: len(specs)], runs[len(specs) :]
    yield from (("pairs", row) for row in (*pairs("separate", separate), *pairs("shared", shared)))

    _, moves = decoders(shared)
    for signs, parts in NULLS.items():
        found = asdict(align(moves, seed=common, parts=parts, draws=params.null_draws))
        yield "nulls", {"signs": signs, **found, "tasks": len(shared), "size": DECODER_SIZE}

    starts = [("separate", run) for run in separate] + [("shared", run) for run in shared]
    if not any(run.history.diverged for run in shared):
        names, moved = zip(*left_out(shared, moves, common), strict=True)
        starts += zip(names, lab.run_all(moved, steps=params.steps), strict=True)
    yield from (("runs", {"start": start, **summarise(run)}) for start, run in starts)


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
    measured="that size for {tasks_exact} of {n} tasks. This is a count of all of ARC-AGI-1, with no luck in "
    "it, so its interval is the range of the sizes",
    rule="the decoder has exactly {parameters} parameters for every task",
    form=",.0f",
    advice=("Compare or move decoders between tasks as plain vectors.", "Check a decoder's size first."),
)
def l1(evidence: Evidence, parameters: Count) -> Finding:
    counts = some(evidence["alignment/sizes"].decoder_parameters)
    size = Estimate(float(counts.mode().min()), float(counts.min()), float(counts.max()), len(counts))
    exact = counts == parameters
    return Finding(exact.all(), len(counts), {"parameters": size, "tasks_exact": exact.sum()})


def times_chance(evidence: Evidence, start: str, cosine: str) -> Estimate:
    """The mean over pairs of decoders. A resample counts a pair once for each way of drawing its tasks."""
    rows = evidence["alignment/pairs"]
    rows = some(rows[(rows.start == start) & ~rows.diverged])
    values = rows.eval(f"{cosine} * size ** 0.5").to_numpy()
    places, tasks = pd.factorize(pd.concat([rows.task, rows.other_task]))

    def mean(_: Any, drawn: np.ndarray) -> float:
        weights = np.bincount(drawn, minlength=len(tasks))[places].reshape(2, -1).prod(axis=0)
        return weights @ values / weights.sum() if weights.any() else math.nan

    return evidence.by_task(mean, pd.DataFrame({"task": tasks, "place": range(len(tasks))}), "place")


@claim(
    "Decoders trained from separate starts are at right angles",
    published="cosines at chance level",
    measured="a mean absolute cosine of {times_chance!i:.2f} times chance, over {n} tasks",
    rule="that multiple of chance",
    form=".1f",
    advice=(
        "Don't average or compare the weights of decoders with different seeds.",
        "Decoders with different seeds have something in common, which is worth a look.",
    ),
)
def l2(evidence: Evidence, plan: Plan) -> Finding:
    return plan.judge({"times_chance": times_chance(evidence, "separate", "abs(weight_cosine)")})


@claim(
    "Decoders trained from one start move a little alike",
    published="a cosine of about {times_chance} times chance, with at most {shared_part:.0%} of the movement "
    "shared",
    measured="{times_chance!i:.1f} times chance over {n} tasks, with {shared_part:.1%} of the displacements' "
    "squared length shared. In the median group, p = {p_value:.2g} in a test that gives each coordinate a "
    "random sign, and {p_value_by_tensor:.2g} with one for each tensor",
    rule="the displacements' mean cosine, in multiples of chance,",
    form=".1f",
    advice=(
        "Give decoders one start if you want to compare them, and expect only a small part in common.",
        "Measure the shared part on your own tasks before you rely on its size.",
    ),
)
def l3(evidence: Evidence, plan: Plan) -> Finding:
    nulls = evidence["alignment/nulls"]
    p_values = nulls.groupby("signs").p_value.median()
    measured = {
        "times_chance": times_chance(evidence, "shared", "displacement_cosine"),
        "shared_part": nulls.shared_part.mean(),
        "p_value": p_values.get("coordinate"),
        "p_value_by_tensor": p_values.get("tensor"),
    }
    return plan.judge(measured)


def by_start(evidence: Evidence, column: str) -> pd.DataFrame:
    """A row for each task and seed whose start was moved."""
    runs = evidence["alignment/runs"].pivot(index=["task", "seed"], columns="start", values=column)
    return runs.reindex(columns=["shared", "consensus", "random"]).astype(float).dropna()


@claim(
    "Starting from other tasks' consensus doesn't help",
    published="that on five tasks it was worse than a start moved in a random direction, and that one task "
    "stopped being solved",
    measured="a gain in score of {gain!i:+.1%} over the random direction, and of "
    "{gain_over_unmoved!i:+.1%} over the unmoved start, on {n} tasks. Against that start, the chance of "
    "solving changes by {solved_gain!i:+.0p} points. The likeliest cause of a difference is luck: five of "
    "our runs, drawn at random, make the consensus look worse {luck:.0%} of the time",
    rule="the share by which the consensus lowers the score, against the random direction,",
    form="+.0%",
    advice=(
        "Start each task afresh: the mean of a few other decoders isn't worth keeping.",
        "Try a start that is learnt from other tasks, and judge it by tasks solved as well as by score.",
    ),
)
def l4(evidence: Evidence, plan: Plan, source_tasks: Count) -> Finding:
    scores, solved = some(by_start(evidence, "score")), by_start(evidence, "solved")

    def fall(start: str) -> pd.Series:
        """As a share of the two scores' mean, so that swapping them only changes the sign."""
        return 4 / (1 + scores.consensus / scores[start]) - 2  # finite, even if one run diverged

    random = np.random.default_rng(evidence.params.seed)
    draws = random.choice(fall("random"), (evidence.params.resamples, source_tasks))
    measured = {
        "gain": evidence.mean(fall("random")),
        "gain_over_unmoved": evidence.mean(fall("shared")),
        "solved_gain": evidence.gain((solved.consensus - solved.shared).groupby("task").mean()),
        "luck": (draws.mean(axis=1) < 0).mean(),
    }
    return plan.judge(measured)


@section("Decoder cosines", "L1", "L2", "L3", "L4")
def decoder_cosines(evidence: Evidence) -> Content:
    pairs, scores = evidence["alignment/pairs"], by_start(evidence, "score")
    figure, (left, right) = panels(2, height=4.8, width_ratios=(5, 4))
    chance = pairs["size"].max() ** -0.5
    left.axhspan(-chance, chance, color=GREY, alpha=0.25, linewidth=0, label="chance level")
    for place, (start, column) in enumerate(_COSINES.values()):
        values = pairs[column][pairs.start == start]
        spread = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
        left.plot(place + spread, values, "o", color=BLUE, markersize=3)
    left.set_xticks(range(len(_COSINES)), list(_COSINES), fontsize=9)
    left.set_xlim(-0.5, len(_COSINES) - 0.5)
    label(left, "One dot a pair of decoders", y="cosine similarity")

    right.axline((1, 1), slope=1, color=GREY, linestyle=":", label="no difference")
    right.plot(scores.random / scores.shared, scores.consensus / scores.shared, "o", color=BLUE, markersize=4)
    label(right, "Score ÷ unmoved score: one dot a run", "moved at random", "moved by the consensus")

    return Content(
        figure,
        "The *decoder* is the part of the network whose size doesn't depend on the task. The tasks are dealt "
        "into groups, whose decoders are trained from separate random starts and from one shared start. A "
        "*displacement* is the trained weights minus their start. *Chance* is the typical cosine of two "
        "random directions, 1/√(number of weights). Each task is then trained twice more: with the shared "
        "start moved by the *consensus*, which is the mean displacement of the others in its group, and with "
        "it moved as far in a random direction.",
        headline="From separate starts, decoders' cosines are {L2.times_chance:.2f} × chance. From a shared "
        "start, their displacements' are {L3.times_chance:.1f} × chance. The consensus gains "
        "{L4.gain!i:+.1%} in score over a random direction.",
    )
