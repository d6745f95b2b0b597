"""Q1: the numbers of each solved run of `subspace`, rounded, packed into a file, and rebuilt from it."""

from itertools import product
from typing import TYPE_CHECKING

import compressarc
from arclab import Run
from arclab.compressing.packed import pack_run, unpack_run
from pipelines.measures import describe, judge_frozen, spec_of, truth_of
from pipelines.params.quantise import QuantiseParams
from pipelines.tables import Row, read_rows, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

COLUMNS = (
    *("task", "seed", "dimension", "scaled", "bits", "file_bytes", "unrounded_score"),
    *("diverged", "score", "distinct", "holds", "solved"),
)


def main(params: QuantiseParams, lab: "TrackedLab", part: str) -> None:
    table = read_rows("subspace/runs", part)
    # A run that found the answer and then diverged has left no numbers to round.
    solved = [spec_of(row) for row in table if row["solved"] == "True" and row["diverged"] == "False"]
    runs = lab.run_all(solved, steps=int(table[0]["steps"]))
    roundings = lab.map(round_and_sample, product(runs, params.bits))
    write_table("quantise/roundings", roundings, part=part, columns=COLUMNS)


def round_and_sample(rounding: tuple[Run, int]) -> Row:
    """The samples meet the same noise as those of the unrounded weights."""
    run, bits = rounding
    data = pack_run(run, bits)
    model, theta = unpack_run(data, run.spec.task)
    samples = compressarc.sample(model, theta, seed=run.spec.settings.seed)
    return {
        **describe(run.spec),
        "bits": bits,
        "file_bytes": len(data),
        "unrounded_score": run.samples.loss,
        **judge_frozen(samples, truth_of(run.spec.task)),
    }
