"""Q1: the numbers of each solved run of `subspace`, rounded, packed into a file, and rebuilt from it."""

from itertools import product
from typing import Annotated

import pandas as pd
from pydantic import Field

from arc_tasks.settings import Count, Positive
from arclab.methods.compressarc_records import CompressARCRun
from pipelines.blocks import Block, Several
from pipelines.compressarc.measures import describe, judge_frozen, solved_again, truth_of
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.tables import RUN, Row, in_subspace, write_table
from pipelines.tracked import TrackedLab

COLUMNS = (
    *("task", "seed", "dimension", "scaled", "bits", "file_bytes", "unrounded_score"),
    *("diverged", "score", "distinct", "holds", "solved"),
)


class Params(Block):
    bits: Several[Annotated[Count, Field(le=16)]]


def main(params: Params, lab: TrackedLab, part: str) -> None:
    runs = solved_again(lab, "subspace", part, whole=True)  # a run that diverged has no numbers to round
    roundings = lab.map(round_and_sample, product(runs, params.bits))
    write_table("quantise/roundings", roundings, part=part, columns=COLUMNS)


def round_and_sample(rounding: tuple[CompressARCRun, int]) -> Row:
    """The samples meet the same noise as those of the unrounded weights."""
    from compressarc.packing import sample_packed

    run, bits = rounding
    samples = sample_packed(data := run.pack(bits), run.spec.task)
    row = {**describe(run.spec), "bits": bits, "file_bytes": len(data), "unrounded_score": run.samples.loss}
    return {**row, **judge_frozen(samples, truth_of(run.spec.task))}


def fewest_bits(evidence: Evidence, tolerance: int | float) -> pd.DataFrame:
    """Each run's smallest file that keeps its score. If none does, it needs the 32 bits that it has."""
    rows = evidence["quantise/roundings"]
    kept = rows.score <= (1 + tolerance) * rows.unrounded_score
    needs = rows.assign(bits=rows.bits.where(kept, 32), file_bits=(8 * rows.file_bytes).where(kept))
    return needs.sort_values("bits", kind="stable").drop_duplicates(RUN)


@claim(
    "Each subspace coordinate needs about 6 bits",
    published="that a solution survives rounding to {bits} bits and breaks at 4, in files of "
    "{smallest_file_bits} to {largest_file_bits} bits",
    measured="{bits!i:.1f} bits, over {runs} solved runs on {n} tasks. Their files take "
    "{smallest_file_bits:,.0f} to {largest_file_bits:,.0f} bits. The median run in the full space takes "
    "{full_space_file_bits:,.0f}",
    rule="the mean of the fewest bits that keep a run's score within {tolerance:.0%}",
    form=".1f",
    advice=(
        "Pack a subspace solution at 6 to 8 bits, and check its answer after rounding.",
        "Find the bits for each solution by trying: no one figure will do.",
    ),
)
def q1(evidence: Evidence, plan: Plan, tolerance: Positive) -> Finding:
    fewest = fewest_bits(evidence, tolerance).set_index("task")
    runs, full = some(in_subspace(fewest)), fewest[fewest.dimension.isna()]
    measured = {
        "bits": evidence.mean(runs.bits),
        "runs": len(runs),
        "smallest_file_bits": runs.file_bits.min(),
        "largest_file_bits": runs.file_bits.max(),
        "full_space_file_bits": full.file_bits.dropna().median(),
    }
    return plan.judge(measured)
