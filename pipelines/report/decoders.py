"""L1 to L4: what the decoders of different tasks share."""

import numpy as np

from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.sections import Evidence, Section, headline

_COSINES = {
    "weights,\nseparate starts": ("separate", "weight_cosine"),
    "displacements,\nseparate starts": ("separate", "displacement_cosine"),
    "displacements,\nshared start": ("shared", "displacement_cosine"),
}


def cosines(evidence: Evidence) -> Section:
    pairs, runs = evidence.tables["alignment/pairs"], evidence.tables["alignment/runs"]
    figure, (left, right) = panels(2, height=4.8, width_ratios=(5, 4))
    chance = pairs["size"].max() ** -0.5
    left.axhspan(-chance, chance, color=GREY, alpha=0.25, linewidth=0, label="chance level")
    for place, (start, column) in enumerate(_COSINES.values()):
        values = pairs[column][pairs.start == start]
        left.plot(
            place + np.linspace(-0.25, 0.25, len(values) + 2)[1:-1], values, "o", color=BLUE, markersize=4
        )
    left.set_xticks(range(len(_COSINES)), list(_COSINES), fontsize=9)
    left.set_xlim(-0.5, len(_COSINES) - 0.5)
    label(left, "One dot a pair of decoders", y="cosine similarity")

    scores = runs.pivot(index="task", columns="start", values="score").reindex(
        columns=["shared", "consensus", "random"]
    )
    scores = scores.dropna(subset="shared")
    right.axvline(1, color=GREY, linestyle=":")
    for start, name, colour, marker in (
        ("consensus", "by the consensus", BLUE, "o"),
        ("random", "in a random direction", ORANGE, "s"),
    ):
        right.plot(scores[start] / scores.shared, scores.index, marker, color=colour, label=name)
    right.margins(0.15)
    label(right, "Moving the start", "score ÷ unmoved score (lower is better)", "task")

    starts = runs.start.value_counts()
    method = (
        "The *decoder* is the part of the network whose size doesn't depend on the task. Decoders are "
        f"trained from separate random starts on {starts.get('separate', 0)} tasks, and from one shared "
        f"start on {starts.get('shared', 0)}. A *displacement* is the trained weights minus their start. "
        "*Chance* is the typical cosine of two random directions, 1/√(number of weights). Each task with the "
        "shared start is then trained twice more: with the start moved by the *consensus*, which is the "
        "other tasks' mean displacement, and with it moved as far in a random direction."
    )
    title = headline(
        evidence.if_measured(
            "L2", "From separate starts, decoders' cosines are {times_chance:.2f} × chance."
        ),
        evidence.if_measured(
            "L3", "From a shared start, their displacements' are {times_isotropic_chance:.1f} × chance."
        ),
        evidence.if_measured(
            "L4", "The consensus beats a random direction on {better_than_random} of {n} tasks."
        ),
    )
    findings = (
        evidence.measured("L1", "The decoder has {parameters:,} parameters in {tasks_exact} of {n} tasks. ")
        + evidence.measured(
            "L2", "From separate starts, the weights' mean absolute cosine is {weight_cosine:.4f}. "
        )
        + evidence.measured(
            "L3",
            "From a shared start, the displacements' mean cosine is {mean_cosine:.3f}. It has p = "
            "{p_value:.2g} in a test that gives each coordinate a random sign, and p = "
            "{p_value_by_tensor:.2g} with a random sign for each tensor. The part that the displacements "
            "share is {shared_part:.1%} of their squared length, or {shared_length:.0%} of their length."
            "\n\n",
        )
        + evidence.measured(
            "L4",
            "The consensus start scores better than the random one on {better_than_random} of {n} tasks, "
            "and better than the unmoved one on {better_than_unchanged}. Compared with the unmoved start, "
            "{tasks_lost} tasks stop being solved and {tasks_gained} become solved.",
        )
    )
    return Section("Decoder cosines", ("L1", "L2", "L3", "L4"), "alignment", method, figure, title, findings)
