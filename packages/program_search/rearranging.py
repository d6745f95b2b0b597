"""For grids of a fixed size: reads from the demonstrations which input cell each output cell comes from."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from program_search import limits, prices
from program_search.arrays import TURNS, colour_counts
from program_search.expressions import Constant, call
from program_search.nodes import Node
from program_search.primitives.fitted import rearranged
from program_search.values import Plane

_WHOLE = 1000
"""The weight of a cell that has only one possible source."""


def fit_places(root: Node, outputs: Sequence[Plane]) -> Iterator[Node]:
    """Where several cells would do, the one is taken whose turn and offset suit most other cells too."""
    (height, width), shown = root.shapes[0], len(outputs)
    is_small = max(height * width, outputs[0].size // 4) <= limits.MOST_PLACES and max(height, width) <= 26
    if not (is_small and shown > 1 and len({*root.shapes}) == len({*map(np.shape, outputs)}) == 1):
        return
    before, after = (np.reshape(each[:shown], (shown, -1)) for each in (root.values, outputs))
    fits, is_fixed = (after[:, :, None] == before[:, None]).all(0), (after == after[0]).all(0)
    if not (fits.any(1) | is_fixed).all():
        return
    sources = _rigid_moves((height, width), outputs[0].shape)
    suited = fits[np.arange(after.shape[1]), sources]
    weights = (1 + ~is_fixed) * _WHOLE // np.maximum(fits.sum(1), 1)
    near = np.pad(suited.reshape(-1, *outputs[0].shape), ((0, 0), (1, 1), (1, 1))).astype(int)
    beside = (near[:, 2:, 1:-1] + near[:, :-2, 1:-1] + near[:, 1:-1, 2:] + near[:, 1:-1, :-2]).reshape(
        suited.shape
    )
    totals = suited * (suited @ weights)[:, None]
    merits = totals * (1 + 2 * beside)
    best = np.where(merits.any(0), np.take_along_axis(sources, merits.argmax(0)[None], 0)[0], fits.argmax(1))
    is_read = ~is_fixed | (2 * totals.max(0) > weights.sum())
    cells: list[Any] = [
        divmod(int(n), width) if read else int(colour)
        for n, read, colour in zip(best, is_read, after[0], strict=True)
    ]
    places = tuple(zip(*[iter(cells)] * outputs[0].shape[1], strict=True))

    shares = np.array([colour_counts(each) / each.size for each in before])
    kinds = np.unique(after[:, ~is_fixed], axis=1)
    by_chance = (
        1
        - (1 - np.take_along_axis(shares, kinds.astype(int), 1).prod(0)) ** np.unique(before, axis=1).shape[1]
    )
    bits = max(prices.PLACES + round(float(np.log2(by_chance).sum())), prices.SURE_PLACES)
    yield Node(
        call(rearranged, root.expression, Constant("Places", bits, places)),
        [rearranged(each, places) for each in root.values],
    )


def _rigid_moves(shape: tuple[int, int], size: tuple[int, ...]) -> np.ndarray:
    """For each turn and each offset, with wrapping, the input cell that each output cell would come from."""
    moves, (rows, columns) = [], np.indices(size).reshape(2, -1)
    for turn in TURNS.values():
        numbers = turn(np.arange(shape[0] * shape[1]).reshape(shape))
        down, right = np.indices(numbers.shape).reshape(2, -1, 1)
        moves.append(numbers[(rows + down) % len(numbers), (columns + right) % numbers.shape[1]])
    return np.concatenate(moves)
