"""Copies of the input, laid over the output, and the choice of those that say most about it."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from compressarc.conditioned import parts
from compressarc.puzzle import Size

Layer = list[np.ndarray]
"""A grid for each example: the demonstrations, then the tests."""

_MOST_CHOSEN = 4
_MOST_PANELS = 9
_NATS_A_CHOICE = 6
_LEAST_SAVING = 0.15
"""The share of the outputs' code length that a further copy must save."""


def overlays(inputs: Layer, outputs: Layer, sizes: Sequence[Size], background: int) -> list[Layer]:
    """Where the size changes and no copy is the output itself, some plain ones are given in any case."""
    chosen = _choose(inputs, outputs, sizes, background)
    if [grid.shape for grid in inputs] == list(sizes) or any(_gives(layer, outputs) for layer in chosen):
        return chosen
    plain = [list(map(lay, inputs, sizes)) for lay in (_tiled, _scaled, _from_far_corner)]
    return [*chosen, *(_panels(inputs, sizes) or plain)]


def _choose(inputs: Layer, outputs: Layer, sizes: Sequence[Size], background: int) -> list[Layer]:
    """Greedily, by the code length of the outputs given the copies."""
    wanted = _cells(outputs)
    layers: dict[bytes, tuple[Layer, np.ndarray]] = {}
    for layer in _copies(inputs, outputs, sizes):
        cells = _cells(layer[: len(outputs)])
        layers.setdefault(cells.tobytes(), (layer, cells))

    def nats(copies: Sequence[np.ndarray]) -> float:
        """A cell is coded as the first copy that has its colour, given which copies show the background."""
        context, symbol = np.zeros_like(wanted), len(copies) + wanted
        for place, copy in reversed(list(enumerate(copies))):
            context = 2 * context + (copy == background)
            symbol = np.where((copy == wanted) & (wanted != background), place, symbol)
        return _code_length(context, symbol) + _NATS_A_CHOICE * len(copies)

    given = [_cells(inputs[: len(outputs)])] if [grid.shape for grid in inputs] == list(sizes) else []
    if exact := layers.get(wanted.tobytes()):
        return [exact[0]]
    chosen: list[Layer] = []
    while len(chosen) < _MOST_CHOSEN:
        layer, cells = min(layers.values(), key=lambda each: nats([*given, each[1]]))
        if nats([*given, cells]) > (1 - _LEAST_SAVING) * nats(given):
            break
        given.append(cells)
        chosen.append(layer)
    return chosen


def _code_length(context: np.ndarray, symbol: np.ndarray, prior: float = 0.3) -> float:
    """Under a Dirichlet prior for each context."""
    from scipy.special import gammaln

    kinds = int(symbol.max()) + 1
    counts = np.bincount(context * kinds + symbol, minlength=(context.max() + 1) * kinds).reshape(-1, kinds)
    counts = counts[:, counts.any(0)]
    total = prior * counts.shape[1]
    return (gammaln(counts.sum(1) + total) - gammaln(total)).sum() - (
        gammaln(counts + prior) - gammaln(prior)
    ).sum()


def _copies(inputs: Layer, outputs: Layer, sizes: Sequence[Size]) -> Iterator[Layer]:
    """The plainest first, since of those that agree on the demonstrations the first is kept."""
    for part in (parts.whole, parts.extent):
        cut = list(map(part, inputs))
        for turn, lay, down, across in product(range(8), (_tiled, _scaled, _mirrored), (1, -1), (1, -1)):
            corner = np.s_[::down, ::across]
            yield [
                lay(_turned(grid, turn)[corner], size)[corner] for grid, size in zip(cut, sizes, strict=True)
            ]
        yield _mosaic(cut, outputs, sizes)
    for box in parts.boxes():
        cut = list(map(box, inputs))
        if [grid.shape for grid in cut] == list(sizes):
            for turn in range(8):
                yield [_tiled(_turned(grid, turn), size) for grid, size in zip(cut, sizes, strict=True)]
    yield from _panels(inputs, sizes)


def _mosaic(grids: Layer, outputs: Layer, sizes: Sequence[Size]) -> Layer:
    """Tiles, each turned in the way that best matches its place in the demonstrations' outputs."""
    turned = [
        [_tiled(_turned(g, turn), size) for turn in range(8)] for g, size in zip(grids, sizes, strict=True)
    ]
    tiles = [
        np.add.outer(np.arange(h) // len(g) * 128, np.arange(w) // g.shape[1])
        for g, (h, w) in zip(grids, sizes, strict=True)
    ]
    matches = np.zeros((max(map(np.max, tiles)) + 1, 8))
    for copies, tile, output in zip(turned, tiles, outputs, strict=False):
        np.add.at(matches, tile, np.stack(copies, axis=-1) == output[..., None])
    return [np.choose(matches.argmax(1)[tile], copies) for copies, tile in zip(turned, tiles, strict=True)]


def _panels(inputs: Layer, sizes: Sequence[Size]) -> list[Layer]:
    """Where every input is the same few outputs wide and high, with or without lines between them."""
    for gap in (0, 1):
        counts = {
            tuple((before + gap) / (after + gap) for before, after in zip(grid.shape, size, strict=True))
            for grid, size in zip(inputs, sizes, strict=True)
        }
        (rows, columns), *others = counts
        if not others and rows % 1 == columns % 1 == 0 and 1 < rows * columns <= _MOST_PANELS:
            return [
                [g[i * (h + gap) :, j * (w + gap) :][:h, :w] for g, (h, w) in zip(inputs, sizes, strict=True)]
                for i, j in product(range(int(rows)), range(int(columns)))
            ]
    return []


def _cells(grids: Layer) -> np.ndarray:
    return np.concatenate([grid.ravel() for grid in grids])


def _gives(layer: Layer, outputs: Layer) -> bool:
    return all(map(np.array_equal, layer, outputs))


def _turned(grid: np.ndarray, turn: int) -> np.ndarray:
    return np.rot90(grid.T if turn >= 4 else grid, turn % 4)


def _tiled(grid: np.ndarray, size: Size) -> np.ndarray:
    return grid[np.ix_(*(np.arange(after) % before for before, after in zip(grid.shape, size, strict=True)))]


def _mirrored(grid: np.ndarray, size: Size) -> np.ndarray:
    return _tiled(np.pad(grid, [(0, side) for side in grid.shape], "symmetric"), size)


def _scaled(grid: np.ndarray, size: Size) -> np.ndarray:
    places = (
        (2 * np.arange(after) + 1) * before // (2 * after)
        for before, after in zip(grid.shape, size, strict=True)
    )
    return grid[np.ix_(*places)]


def _from_far_corner(grid: np.ndarray, size: Size) -> np.ndarray:
    return _tiled(grid[::-1, ::-1], size)[::-1, ::-1]
