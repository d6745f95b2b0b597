"""The report's opening: every claim, as published and as measured, and the terms that they use."""

import string
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pipelines.report.sections import UNDEFINED, Evidence, Section, fill, span, table


class Line(NamedTuple):
    claim: str
    published: str
    measured: str
    intervals: str = ""
    """A template in which each figure stands for its interval."""


_RATIOS = "subspace score is {lowest_ratio:.2f} to {highest_ratio:.2f} times the full space's"
_PAIR = "score {lower_score:.0f} with {its_accuracy:.0%} of cells right, against {higher_score:.0f} with "
_PAIR += "{its_rival_accuracy:.0%}"
_AUCS = "AUC {distinct_auc:.2f} for the count, {score_auc:.2f} for the score"
_HELD = "{ever_holding!c} solved runs hold it at some checkpoint, {last_holding!c} at the last"
_KEPT = "holds the answer in {fewest_distinct!c} solved runs; the last does in {last!c}"
_GRIDS = "{circular_test_grids:.2%} of grids right, against {one_hot_test_grids:.2%} with one-hot targets"

LINES = {
    "B1": Line(
        "CompressARC solves ARC-AGI-1 tasks at its published rate",
        "{train:.2%} of all training tasks, {eval:.0%} of all evaluation tasks",
        "{train_solved} of {train_tasks} training tasks ({train:.1%}), {eval_solved} of {eval_tasks} "
        "evaluation tasks ({eval:.1%})",
        "training {train:.0%}; evaluation {eval:.0%}",
    ),
    "S1": Line(
        "A solution fits in a few thousand random directions",
        "{tasks_solved} of {tasks} tasks solved",
        "{tasks_solved} of {n} tasks solved; {tasks_solved_with_default_steps} of {n} at the default "
        "learning rate",
    ),
    "S2": Line(
        "The number of directions needed depends on the learning rate",
        "the scaled rate helped on {tasks_helped} task and hurt on {tasks_hurt}; no total is given",
        "of {tasks_repeated} repeated tasks, the scaled rate helped on {tasks_helped} and hurt on "
        "{tasks_hurt}, counting only where all seeds agree",
    ),
    "Q1": Line(
        "Each subspace coordinate needs few bits",
        "{median_bits} bits a coordinate",
        "{median_bits} bits a coordinate, in the median of {n} solved runs",
    ),
    "E1": Line(
        "A smaller space doesn't help evolution strategies",
        "{runs_solved} of {runs} searches solved; " + _RATIOS,
        "{runs_solved} of {n} searches solved; " + _RATIOS,
    ),
    "E2": Line(
        "Adam solves in the same directions",
        "{tasks_solved} of {tasks} tasks solved",
        "{tasks_solved} of {n} tasks solved; {tasks_solved_with_scaled_steps} of {n} at the scaled learning "
        "rate",
    ),
    "A1": Line("A lower score can have a worse answer", _PAIR, _PAIR + ": the widest gap among {n} runs"),
    "A2": Line(
        "The answer settles long before the score",
        "the guess becomes exact at steps {earliest_step} to {latest_step}, and stays so",
        "it does so at step {median_step} in the median of {n} runs, whose score then falls {fall_after:.0%}",
    ),
    "A3": Line(
        "The score barely ranks competing runs by their accuracy",
        "rank correlation {rank_correlation:.2f} over {runs} runs",
        "rank correlation {rank_correlation:.2f} over {runs} runs on {n} tasks",
        "correlation {rank_correlation:.2f}",
    ),
    "A4": Line(
        "A stalled run sits on one wrong grid",
        "{stuck_share:.0%} of one run's errors are in cells that stay wrong",
        "{stuck_share:.0%} of errors are in cells that stay wrong, in the median of {n} unsolved runs",
    ),
    "D1": Line(
        "Among runs on one task, a low count of distinct answers predicts success better than the score",
        _AUCS,
        _AUCS + ", over {runs} runs on {n} tasks",
        "difference in AUC {gain:+.2f}",
    ),
    "D2": Line(
        "The count also predicts success across tasks",
        "AUC {first_auc:.3f} over {first} tasks",
        "AUC {auc:.3f} over {n} tasks",
        "AUC {auc:.2f}",
    ),
    "C1": Line(
        "The final weights often lack the answer that their run voted for",
        "{share_lacking!c} solved runs lack it ({share_lacking:.0%})",
        "{share_lacking!c} solved runs lack it ({share_lacking:.0%})",
        "{share_lacking:.0%} of runs",
    ),
    "C2": Line(
        "The answer blinks: checkpoints hold it, lose it and hold it again",
        _HELD + "; no count of blinking runs",
        _HELD + ". The verdict is on another quantity: {blinking!c} blink",
        "{blinking:.0%} of runs blink",
    ),
    "C3": Line(
        "The checkpoint with the fewest distinct answers beats the last",
        _KEPT,
        _KEPT,
        "difference {gain:+.0p} points",
    ),
    "L1": Line(
        "The decoder is the same size for every task",
        "{parameters:,} parameters for every task",
        "the published size for {tasks_exact} of {n} tasks",
    ),
    "L2": Line(
        "Decoders trained from separate starts are at right angles",
        "cosines at chance level",
        "mean absolute cosine {times_chance:.2f} times chance, over {n} pairs of decoders",
    ),
    "L3": Line(
        "Decoders trained from one start move a little alike",
        "cosine {times_isotropic_chance} times chance; at most {shared_part:.0%} of the movement is shared",
        "cosine {times_isotropic_chance:.1f} times chance; {shared_part:.1%} of the movement is shared, "
        "over {n} tasks",
    ),
    "L4": Line(
        "Starting from other tasks' consensus doesn't help",
        "scores worse than a start moved in a random direction",
        "scores better than a start moved in a random direction on {better_than_random} of {n} tasks",
    ),
    "R1": Line(
        "Replica targets raise accuracy",
        _GRIDS + "; model and data unknown",
        _GRIDS.replace(".2%", ".1%") + ", over {n} tasks. The verdict is on another quantity: the share of "
        "changed cells right differs by {gain:+.1p} points",
        "difference {gain:+.1p} points",
    ),
    "T1": Line(
        "The wrong-token loss solves more tasks than cross-entropy",
        "{wrong_token_top_two} of {tasks} tasks solved, against {cross_entropy_top_two} with "
        "cross-entropy, by `{start}`",
        "{wrong_token_top_two} of {n} tasks solved, against {cross_entropy_top_two} with cross-entropy, by a "
        "model of {parameters:,} parameters",
        "difference {gain:+.0p} points",
    ),
}

TERMS = """\
- **CompressARC** trains a small network from scratch on one ARC task. Each step of a **run** samples an \
answer, and the steps vote for two final attempts.
- A run **solves** its task if one of its two attempts has every test output right.
- A run's **score** is its loss, averaged over its last steps. Lower is better.
- A **subspace** run trains only d coordinates, along random directions among the model's D parameters. \
The **scaled** learning rate is the default times √(D/d), which moves the weights as far as in the full space.
- Frozen weights are sampled many times. They **hold** the answer if any sample is right, and their \
**count of distinct answers** is how many different answers the samples give.
- An **AUC** is the probability that a predictor ranks a solved run above an unsolved one: 0.5 is chance, \
and 1 is perfect.
- A verdict is **inconclusive** if its interval includes the rule's threshold, or if there are no runs \
to judge.
- **Points** are percentage points. A range in brackets after a figure is its interval."""


def overview(evidence: Evidence, sections: Sequence[Section]) -> str:
    anchors = {claim: section.anchor for section in sections for claim in section.claims}
    settings, rows = evidence.params.model_dump(mode="json"), []
    for id, found in evidence.claims.items():
        line, published = LINES[id], found["published"]
        rows.append(
            [
                f"[{id}](#{anchors[id]})",
                line.claim,
                fill(line.published, {**settings[id], "n": published.get("solved_runs"), **published}),
                evidence.measured(id, line.measured) if found["measured"] else "no runs to judge",
                _intervals(line.intervals, found["interval"]),
                f"**{found['verdict']}**" if found["verdict"] == "reproduced" else found["verdict"],
            ]
        )
    verdicts = Counter(found["verdict"] for found in evidence.claims.values()).most_common()
    bare = sum(not found["interval"] for found in evidence.claims.values())
    caveat = [f"> [!WARNING]\n> {' '.join(evidence.params.caveat.split())}"] if evidence.params.caveat else []
    interval = f"{evidence.params.confidence:.0%} interval"
    return "\n\n".join(
        [
            f"# {len(rows)} published claims, measured again",
            *caveat,
            f"Verdicts: {', '.join(f'{count} {verdict}' for verdict, count in verdicts)}. **{bare} of the "
            f"{len(rows)} claims have no interval**: their verdicts say whether these runs met a rule, and "
            "not how likely other runs are to meet it. Each rule was fixed before its runs, and is stated in "
            "the claim's section. [The manual](../docs/study.md#claims) gives the sources, the method and "
            "the limits. The `report` stage writes this page from [the tables](../docs/results.md).",
            TERMS,
            table(["", "claim", "published", "measured here", interval, "verdict"], rows),
        ]
    )


def _intervals(template: str, known: Mapping[str, Any] | None) -> str:
    if not known:
        return "none"
    pieces = []
    for words, name, form, _ in string.Formatter().parse(template):
        pieces.append(words)
        if name:
            pieces.append(span(known[name], form or "") if name in known else UNDEFINED)
    return "".join(pieces)
