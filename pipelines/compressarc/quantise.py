"""Q1: the numbers of each solved run of `subspace`, rounded, packed into a file, and rebuilt from it."""

import math
from itertools import product
from typing import Annotated

from pydantic import Field

from arc_tasks.settings import Count, Positive
from arclab.methods.compressarc_records import CompressARCRun
from pipelines.blocks import Block, Several
from pipelines.compressarc.measures import describe, judge_frozen, solved_again, truth_of
from pipelines.report.findings import Evidence, Finding, claim, some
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


@claim(
    "Each subspace coordinate needs few bits",
    published="{median_bits} bits a coordinate",
    measured="{median_bits} bits a coordinate, in the median of {n} solved runs",
    rule="the median solved subspace run needs exactly {bits} bits to keep its score within "
    "{tolerance:.0%}. A run that no rounding keeps counts as needing more bits than were tried",
)
def q1(evidence: Evidence, bits: Count, tolerance: Positive) -> Finding:
    roundings = evidence["quantise/roundings"]
    kept = roundings.score <= (1 + tolerance) * roundings.unrounded_score
    # A run that no rounding keeps needs more bits than were tried, and stays in the median as such.
    needs = roundings.assign(
        bits=roundings.bits.astype(float).where(kept, math.inf),
        file_bits=(8 * roundings.file_bytes).where(kept),
    )
    fewest = needs.sort_values("bits", kind="stable").drop_duplicates(RUN)
    runs, full = some(in_subspace(fewest)), fewest[fewest.dimension.isna()]
    measured = {
        "median_bits": runs.bits.median(),
        "smallest_file_bits": runs.file_bits.min(),
        "largest_file_bits": runs.file_bits.max(),
        "full_space_bits": full.bits.median(),
        "full_space_file_bits": full.file_bits.dropna().median(),
    }
    return Finding(measured["median_bits"] == bits, len(runs), measured)
