"""Each compiled loop gives what its NumPy twin gives, and what an independent definition says."""

import numpy as np
import pytest
from scipy import ndimage, signal

from program_search.conjunctions import UNIT, best_conjunctions, count_cells, meeting
from program_search.overlaps import overlaps
from program_search.regions import components

SHAPES = [(1, 1), (1, 9), (7, 1), (12, 17), (5, 64), (3, 65), (4, 128)]


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_components_are_scipys(shape, corners, both_ways):
    kinds = np.random.default_rng(0).integers(0, 3, shape[::-1], np.int8).T
    (labels, count), (twin, twin_count) = both_ways(lambda: components(kinds, corners=corners))
    assert np.array_equal(labels, twin)
    first, second = (ndimage.label(kinds == kind, np.ones((3, 3)) if corners else None) for kind in (1, 2))
    assert count == twin_count == first[1] + second[1]
    assert len(set(zip(labels[kinds > 0], first[0][kinds > 0], second[0][kinds > 0], strict=True))) == count


@pytest.mark.parametrize("other", [(1, 1), (3, 4), (2, 70)], ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_overlaps_are_correlations(shape, other, both_ways):
    random = np.random.default_rng(1)
    fixed, moving = (random.integers(-1, 10, each, np.int8) for each in (shape, other))
    agree = sum(signal.correlate2d(1 * (fixed == colour), 1 * (moving == colour)) for colour in range(10))
    known = signal.correlate2d(1 * (fixed >= 0), 1 * (moving >= 0))
    for found in both_ways(lambda: overlaps(fixed, moving)):
        assert np.array_equal(found, (agree, known - agree))


def random_bits(random, *shape):
    return random.integers(0, 1 << 64, shape, np.uint64)


@pytest.mark.parametrize("seed", range(30))
def test_the_twins_find_the_same_conjunctions(seed, both_ways):
    random = np.random.default_rng(seed)
    words, count = random.integers(1, 5), random.integers(1, 700)
    masks, bits = random_bits(random, count, words), random.integers(1, 9, count)
    good = np.bitwise_and.reduce(random_bits(random, 1 + seed % 5, words))
    bad = ~good & np.bitwise_and.reduce(random_bits(random, 1 + seed % 7, words))
    arguments = masks, bits, good, bad, int(random.integers(50, 3000)), int(count_cells(good)), 1 + seed % 4
    compiled, twin = both_ways(lambda: best_conjunctions(*arguments))
    assert compiled == twin


@pytest.mark.parametrize("planted", [(6,), (6, 41), (7, 40, 99)], ids=str)
def test_a_planted_conjunction_is_found(planted):
    masks = random_bits(np.random.default_rng(2), 100, 20)
    good = meeting(masks, planted, ~np.zeros(20, np.uint64))
    found = best_conjunctions(masks, np.full(100, 5), good, ~good, UNIT, int(count_cells(good)), 2)
    assert sorted(found[0][1]) == list(planted)
