"""Draw replica_targets.png beside this file."""

from pathlib import Path

import torch
from matplotlib.figure import Figure

from arc_losses.functional import circular_targets, ordinal_distances
from arc_tasks.drawing import PALETTE

TRUE_COLOUR = 2


def main() -> None:
    target = torch.tensor(TRUE_COLOUR)
    colours = [PALETTE[index // 10] for index in range(100)]
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    circular, ordinal = figure.subplots(2, sharex=True)

    circular.bar(range(100), circular_targets(target), color=colours, log=True)
    circular.set(ylabel="target (log scale)", ylim=(5e-5, 0.2))
    circular.set_title("Circular: 3% of the mass spills round the ring of colours", loc="left")

    ordinal.bar(range(100), ordinal_distances(target), color=colours)
    ordinal.set(ylabel="cost", xlabel=f"100 classes, ten to a colour; the true colour is {TRUE_COLOUR}")
    ordinal.set_title("Dense ordinal: a V in the true block, and flat elsewhere", loc="left")
    ordinal.set_xticks([10 * colour + 4.5 for colour in range(10)], map(str, range(10)))
    ordinal.set_xlim(-1, 100)

    for axes in (circular, ordinal):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=120)


if __name__ == "__main__":
    main()
