"""Each claim's rule in words, with the thresholds that `params.yaml` gives it."""

from collections.abc import Sequence

from pipelines.report.sections import Evidence, fill

REPRODUCED_IF = {
    "B1": "the published rate of each split lies inside the interval measured on its sample",
    "S1": "at least {tasks} tasks are solved on the first seed, at some d and either learning rate",
    "S2": "on some task, one learning rate solves on all {seeds} seeds and the other on none",
    "Q1": "the median solved subspace run needs exactly {bits} bits to keep its score within "
    "{tolerance:.0%}. A run that no rounding keeps counts as needing more bits than were tried",
    "E1": "no search solves, by its own vote or by its final weights' samples, and on every task the best "
    "final scores of the two spaces are within a factor of {factor}",
    "E2": "Adam solves every task at its default learning rate",
    "A1": "of some two runs on the task, the one with the lower score has a cell accuracy at least "
    "{gap:.0p} points lower. The full space's run is included",
    "A2": "in the median run, ranked by the step from which its guess stays exact, that step is {step} or "
    "sooner and the score then falls by at least {fall:.0%}. The score at that step is the loss averaged "
    "over the steps from there on, with the same window as a final score",
    "A3": "the interval of the score's mean rank correlation is above {above}",
    "A4": "in the median unsolved competing run, at least {share:.0%} of the errors are in stuck cells",
    "D1": "the interval of the count's AUC minus the score's, within tasks, is above {above}",
    "D2": "the interval of the count's AUC over the whole training sample is above {above}",
    "C1": "the interval of the share of solved runs whose final weights lack the answer is above {above:.0%}",
    "C2": "the interval of the share of solved runs that blink is above {above:.0%}",
    "C3": "the interval of the gain over the last checkpoint is above {above}",
    "L1": "the decoder has exactly {parameters} parameters for every task",
    "L2": "the weights' mean absolute cosine is under {times_chance} times chance",
    "L3": "the displacements' mean cosine is above percentile {percentile} of the test with a random sign "
    "for each coordinate, and the shared part is under {shared_part:.0%}",
    "L4": "the consensus scores better than the random direction on at most {at_most} tasks",
    "R1": "the interval of circular targets' gain over one-hot, on changed test cells, is above {above}",
    "T1": "the interval of the wrong-token loss's gain over cross-entropy, in tasks solved with two "
    "attempts, is above {above}. Only `{start}` on {tasks} tasks of `{split}` gets a verdict",
}


def rules(evidence: Evidence, claims: Sequence[str]) -> str:
    thresholds = evidence.params.model_dump(mode="json")
    lines = (
        f"- **{id}: {evidence.claims[id]['verdict']}.** Rule: {fill(REPRODUCED_IF[id], thresholds[id])}."
        for id in claims
    )
    return "\n".join(["Verdicts, each with the rule that a reproduced claim must meet:\n", *lines])
