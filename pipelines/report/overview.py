"""The report's opening: every claim, as published and as measured."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from arc_tasks.errors import counted
from pipelines.report.sections import UNDEFINED, Evidence, Section, fill, span, table


class Line(NamedTuple):
    claim: str
    published: str
    measured: str
    unit: str
    intervals: str = ""
    """The figures whose intervals are shown, each as name:format."""


# fmt: off
LINES = {
    "B1": Line("CompressARC's solve rate, on training and evaluation tasks", "{train:.2%}; {eval:.0%}",
               "{train:.1%}; {eval:.1%}", "task", "train:.0% eval:.0%"),
    "S1": Line("A solution fits in a few thousand random directions", "{tasks_solved} solved",
               "{tasks_solved} solved", "task"),
    "S2": Line("The dimension needed depends on the step size", "{tasks_helped} helped, {tasks_hurt} hurt",
               "{tasks_helped} helped, {tasks_hurt} hurt", "task"),
    "Q1": Line("Each coordinate needs few bits", "{median_bits} bits", "{median_bits} bits", "run"),
    "E1": Line("A smaller space doesn't help evolution strategies",
               "{runs_solved} solved; score ratios {lowest_ratio:.2f} to {highest_ratio:.2f}",
               "{runs_solved} solved; score ratios {lowest_ratio:.2f} to {highest_ratio:.2f}", "run"),
    "E2": Line("Adam solves in the same directions", "{tasks_solved} solved", "{tasks_solved} solved",
               "task"),
    "A1": Line("A lower score can have a worse answer", "{gap:.0%} fewer cells right",
               "{gap:.0%} fewer cells right", "run"),
    "A2": Line("The answer settles long before the score", "at steps {earliest_step} to {latest_step}",
               "at step {median_step}; the score then falls {fall_after:.0%}", "run"),
    "A3": Line("The score barely ranks competing runs", "correlation {rank_correlation:.2f}",
               "{rank_correlation:.2f}", "task", "rank_correlation:.2f"),
    "A4": Line("A stalled run sits on one wrong grid", "{stuck_share:.0%} of errors stuck",
               "{stuck_share:.0%}", "run"),
    "D1": Line("Fewer distinct answers predicts success, better than the score", "AUC {gain:+.2f}",
               "{gain:+.2f}", "task", "gain:+.2f"),
    "D2": Line("It does so on ordinary runs", "AUC {first_auc:.3f}", "{auc:.3f}", "task", "auc:.2f"),
    "C1": Line("The final model often lacks its run's answer", "{share_lacking:.0%}", "{share_lacking:.0%}",
               "run", "share_lacking:.0%"),
    "C2": Line("The answer blinks in and out across checkpoints",
               "{ever_holding:.0%} ever hold it, {last_holding:.0%} at the end", "{blinking:.0%} blink",
               "run", "blinking:.0%"),
    "C3": Line("The checkpoint with the fewest distinct answers beats the last", "{gain:+.0%}", "{gain:+.0%}",
               "run", "gain:+.0%"),
    "L1": Line("The decoder is the same size for every task", "{parameters:,}", "{parameters:,}", "task"),
    "L2": Line("Decoders from separate starts are at right angles", "{times_chance} × chance",
               "{times_chance:.2f} × chance", "pair"),
    "L3": Line("From a shared start they align a little",
               "{times_isotropic_chance} × chance; {shared_part:.0%} shared",
               "{times_isotropic_chance:.1f} × chance; {shared_part:.1%} shared", "task"),
    "L4": Line("Starting from the others' consensus doesn't help", "worse than a random direction",
               "better on {better_than_random}", "task"),
    "R1": Line("Replica targets raise accuracy",
               "{one_hot_test_grids:.2%} → {circular_test_grids:.2%} of grids",
               "{gain:+.1%} of changed cells", "task", "gain:+.1%"),
    "T1": Line("The wrong-token loss solves more than cross-entropy",
               "{wrong_token_top_two} against {cross_entropy_top_two}",
               "{wrong_token_top_two} against {cross_entropy_top_two}, with {parameters:,} parameters",
               "task", "gain:+.0%"),
}
# fmt: on


def overview(evidence: Evidence, sections: Sequence[Section]) -> str:
    anchors = {claim: section.anchor for section in sections for claim in section.claims}
    rows = []
    for id, found in evidence.claims.items():
        line, known = LINES[id], found["interval"] or {}
        wanted = (each.split(":") for each in line.intervals.split())
        rows.append(
            [
                f"[{id}](#{anchors[id]})",
                line.claim,
                fill(line.published, found["published"]),
                evidence.measured(id, line.measured) if found["measured"] else UNDEFINED,
                "; ".join(span(known[name], form) for name, form in wanted if name in known) or UNDEFINED,
                counted(found["n"], line.unit).replace(" ", "&nbsp;"),
                f"**{found['verdict']}**" if found["verdict"] == "reproduced" else found["verdict"],
            ]
        )
    verdicts = Counter(found["verdict"] for found in evidence.claims.values()).most_common()
    caveat = [f"> [!WARNING]\n> {' '.join(evidence.params.caveat.split())}"] if evidence.params.caveat else []
    return "\n\n".join(
        [
            f"# {len(rows)} published claims, measured again",
            *caveat,
            f"{', '.join(f'{count} {verdict}' for verdict, count in verdicts)}. Intervals are "
            f"{evidence.params.confidence:.0%}, and a difference of two shares is in percentage points. "
            "Each rule was fixed before its runs: [the study's manual](../docs/study.md#claims) states them "
            "all, and names the sources. This page is written by the `report` stage, from the tables beside "
            "it.",
            table(["", "claim", "published", "measured", "interval", "n", "verdict"], rows),
        ]
    )
