"""What the network finds hard to count, such as the size of a cell's object, where it says what changes."""

from collections.abc import Iterator

import numpy as np

from compressarc.conditioned.overlays import Layer
from compressarc.conditioned.parts import regions

_MOST_CHOSEN = 2
_LEAST_SAVING = 0.2
"""The share of the outputs' code length that an attribute must save."""
_LUCK = 3
"""Nats. Of the attributes within so many of the best, the first is taken, since it is the plainest."""
_MOST_VALUES = 6


def telling_attributes(inputs: Layer, outputs: Layer, background: int) -> list[Layer]:
    """Masks, for a task whose grids keep their size: one for each common value of each chosen attribute."""
    attributes = list(zip(*(_attributes(grid, background) for grid in inputs), strict=True))
    shown = len(outputs)
    example = np.repeat(np.arange(shown), [grid.size for grid in outputs])
    before, after = (np.concatenate(grids[:shown], axis=None) for grids in (inputs, outputs))
    change = np.where(before == after, 10, after)
    cells = [np.concatenate(attribute[:shown], axis=None) for attribute in attributes]

    masks: list[Layer] = []
    plain = min(
        (
            _held_out(context, change, example, np.full(len(change), 1 / 11))
            for context in (before, before == background)
        ),
        key=lambda each: _nats(each[1]),
    )
    for _ in range(_MOST_CHOSEN):
        context, chances = plain
        tried = [
            _held_out(context + (context.max() + 1) * values, change, example, chances) for values in cells
        ]
        nats = np.array([_nats(each) for _, each in tried])
        best = int(np.argmax(nats <= nats.min() + _LUCK))
        if nats[best] > (1 - _LEAST_SAVING) * _nats(chances) - _LUCK:
            break
        plain = tried[best]
        values, counts = np.unique(cells[best][change < 10], return_counts=True)
        masks += [
            [each == value for each in attributes[best]]
            for value in values[np.argsort(-counts)[:_MOST_VALUES]]
        ]
    return masks


def _held_out(
    context: np.ndarray, change: np.ndarray, example: np.ndarray, fallback: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The contexts, renumbered, and each change's chance from the counts in the other demonstrations."""
    _, context = np.unique(context, return_inverse=True)
    counts = np.zeros((example.max() + 1, context.max() + 1, 11))
    np.add.at(counts, (example, context, change), 1)
    others = (counts.sum(0) - counts)[example, context]
    return context, (others[np.arange(len(change)), change] + fallback) / (others.sum(1) + 1)


def _nats(chances: np.ndarray) -> float:
    return -float(np.log(chances).sum())


def _attributes(grid: np.ndarray, background: int) -> Iterator[np.ndarray]:
    """Each gives a whole number for every cell."""
    from scipy import ndimage

    coloured = grid != background
    for labels in (regions(grid), regions(coloured, corners=True), grid + 1):
        yield from _of_groups(labels, grid, coloured)
    yield ndimage.binary_fill_holes(coloured).astype(int)
    for lines in (grid, grid.T):
        uniform = np.broadcast_to((lines == lines[:, :1]).all(1, keepdims=True), lines.shape).astype(int)
        yield uniform if lines is grid else uniform.T
    for place in map(np.asarray, np.indices(grid.shape)):
        yield from (place % 2, (place.max() - place) % 2, place % 3)


def _of_groups(labels: np.ndarray, grid: np.ndarray, coloured: np.ndarray) -> Iterator[np.ndarray]:
    """The background's groups are ranked apart from the coloured ones."""
    from scipy import ndimage

    size = np.bincount(labels.ravel())[labels]
    yield from (size, size % 2)
    for order in (size, -size):
        rank = np.zeros_like(size)
        for side in (coloured, ~coloured):
            rank[side] = np.unique(order[side], return_inverse=True)[1]
        yield from (np.minimum(rank, 1), rank)

    boxes = {n: box for n, box in enumerate(ndimage.find_objects(labels), 1) if box}
    shapes = [(labels[box] == n).tobytes() + bytes(labels[box].shape) for n, box in boxes.items()]
    table = np.zeros((labels.max() + 1, 6), int)
    for (n, box), shape in zip(boxes.items(), shapes, strict=True):
        own = labels[box] == n
        at_edge = any(s.start == 0 or s.stop == side for s, side in zip(box, grid.shape, strict=True))
        has_hole = min(own.shape) > 2 and ndimage.binary_fill_holes(own).sum() > own.sum()
        square = own.all() and len(own) == len(own.T)
        table[n] = at_edge, has_hole, own.all(), square, min(shapes.count(shape), 2), len(set(grid[box][own]))
    yield from (column[labels] for column in table.T)
