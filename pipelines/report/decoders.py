"""L1 to L4."""

import numpy as np

from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.sections import Evidence, Section

_COSINES = {
    "separate,\nweights": ("separate", "weight_cosine"),
    "separate,\ndisplacements": ("separate", "displacement_cosine"),
    "shared,\ndisplacements": ("shared", "displacement_cosine"),
}


def cosines(evidence: Evidence) -> Section:
    pairs, runs = evidence.tables["alignment/pairs"], evidence.tables["alignment/runs"]
    figure, (left, right) = panels(2)
    chance = pairs["size"].max() ** -0.5
    left.axhspan(-chance, chance, color=GREY, alpha=0.25, linewidth=0, label="±1/√size: chance")
    for place, (start, column) in enumerate(_COSINES.values()):
        values = pairs[column][pairs.start == start]
        left.plot(
            place + np.linspace(-0.25, 0.25, len(values) + 2)[1:-1], values, "o", color=BLUE, markersize=4
        )
    left.set_xticks(range(len(_COSINES)), list(_COSINES))
    left.set_xlim(-0.5, len(_COSINES) - 0.5)
    label(left, "Pairs of decoders, by their start", y="cosine")

    scores = runs.pivot(index="task", columns="start", values="score").reindex(
        columns=["shared", "consensus", "random"]
    )
    scores = scores.dropna(subset="shared")
    right.axvline(1, color=GREY, linestyle=":")
    for start, name, colour in (
        ("consensus", "the others' consensus", BLUE),
        ("random", "a random direction", ORANGE),
    ):
        right.plot(scores[start] / scores.shared, scores.index, "o", color=colour, label=name)
    right.margins(0.15)
    label(right, "Moving the start", "score, over the unmoved start's")

    starts = runs.start.value_counts()
    method = (
        f"Decoders are trained from separate starts on {starts.get('separate', 0)} tasks, and from one "
        f"shared start on {starts.get('shared', 0)}. A *displacement* is trained weights less their start. "
        "Then each of the latter is trained again, from the start moved by the others' mean displacement, "
        "and by a random vector of the same length."
    )
    findings = (
        evidence.measured("L1", "The decoder has {parameters:,} parameters in {tasks_exact} of {n} tasks. ")
        + evidence.measured(
            "L2", "From separate starts, the weights' mean absolute cosine is {weight_cosine:.4f}. "
        )
        + evidence.measured(
            "L3",
            "From a shared start, the displacements' mean cosine is {mean_cosine:.3f}: p = {p_value:.2g} "
            "against random signs for each coordinate, and {p_value_by_tensor:.2g} against a random sign "
            "for each tensor. The shared part is {shared_part:.1%} of the squared distance, or "
            "{shared_length:.0%} of its length. ",
        )
        + evidence.measured(
            "L4",
            "The consensus start scores better than the random one on {better_than_random} of {n} tasks, "
            "and better than the unmoved one on {better_than_unchanged}. It loses {tasks_lost} solved tasks "
            "and gains {tasks_gained}.",
        )
    )
    return Section("Decoder cosines", ("L1", "L2", "L3", "L4"), "alignment", method, figure, findings)
