"""Each native operation gives what its NumPy definition gives, and so do whole listings and tables."""

import itertools

import numpy as np
import pytest

import arc_tasks
from program_search import PRIMITIVES, Objects, limits, native
from program_search.expressions import INPUT, call
from program_search.gathering import Request, gather
from program_search.listing import PlainListing
from program_search.native_listing import NativeListing
from program_search.nodes import KINDS, Node
from program_search.primitives import OPERATIONS, sizes
from program_search.problems import Problem
from program_search.twins import apply, twin_of

pytestmark = pytest.mark.skipif(not native.library(), reason="the compiled library wasn't built")
SCENES = 30
CUTS = [each for each in PRIMITIVES if each.results == ("Objects",) and len(each.slots) == 1]


def scene(random):
    """Noise, rectangles, a repeated pattern or panels, of any shape."""
    shape = (
        random.integers(1, 14, 2)
        if random.random() < 0.93
        else random.permutation([random.integers(1, 5), 70])
    )
    plane = (
        random.integers(1, random.integers(2, 11), shape) * (random.random(shape) < random.random() ** 3)
    ).astype(np.int8)
    style = random.integers(6)
    for _ in range(random.integers(6) * (style < 4)):
        (top, left), (rows, columns) = random.integers(0, shape), random.integers(1, 6, 2)
        plane[top : top + rows, left : left + columns] = random.integers(4)
    if style == 4:
        tile = random.integers(1, 4, random.integers(1, 4, 2), np.int8)
        plane = np.where(plane, 0, np.tile(np.hstack([tile, tile[:, ::-1]]), shape)[: shape[0], : shape[1]])
    if style == 3:
        plane[2::3], plane[:, 3::4] = 5, 5
    return plane


def choices(slot, plane, random):
    def some_objects():
        return CUTS[random.integers(len(CUTS))](plane) or OPERATIONS["strips"](plane, "rows")

    other = random.integers(0, 3, plane.shape, np.int8)
    make = {
        "Plane": lambda: [plane if slot.name == "plane" and random.random() < 0.9 else other],
        "Original": lambda: [plane],
        "Mask": lambda: [plane == random.choice(plane.ravel()), other > 2],
        "Numbers": lambda: [OPERATIONS["area"](some_objects())],
        "Objects": lambda: [some_objects(), OPERATIONS["objects"](plane)],
        "Colour": lambda: [0, int(random.choice(plane.ravel())), 1],
        "Size": lambda: [
            tuple(random.integers(1, 8, 2).tolist()),
            (2 * len(plane), plane.shape[1] + 3),
            (len(plane), min(2 * plane.shape[1], 128)),
        ],
    }
    return slot.choices or make[slot.kinds[0]]()


def plain(value):
    if isinstance(value, Objects):
        return value.plane.tolist(), value.labels.tolist(), value.count
    return None if value is None or not np.size(value) else np.asarray(value).tolist()


@pytest.mark.parametrize("operation", PRIMITIVES, ids=repr)
def test_an_operation_s_twins_agree(operation, both_ways):
    random, cases = np.random.default_rng(0), []
    for plane in (scene(random) for _ in range(SCENES)):
        some = list(itertools.product(*(choices(slot, plane, random) for slot in operation.slots)))
        cases += [some[n] for n in random.permutation(len(some))[:4]]
    compiled, defined = both_ways(lambda: [plain(apply(operation, arguments)) for arguments in cases])
    assert [
        arguments for arguments, ours, theirs in zip(cases, compiled, defined, strict=True) if ours != theirs
    ] == []
    assert twin_of(operation), "a built-in operation without a twin works, but slows the listing"
    assert any(each is not None for each in compiled)


def listings(id, budget):
    problem = Problem.of(arc_tasks.load(id))
    root = Node(INPUT, problem.inputs)
    size = Node(
        call(sizes.size_of, INPUT), root.shapes if problem.keeps_size else [(3, 3)] * len(root.values)
    )
    for listing in (both := [kind(PRIMITIVES, root, [size], [2]) for kind in (NativeListing, PlainListing)]):
        listing.run(budget // 2)
        listing.run(budget)
    return problem, *both


@pytest.mark.parametrize("id", ["0962bcdd", "5117e062"])
@pytest.mark.parametrize("most_bytes", [1 << 30, 200_000])
def test_the_listings_agree(id, most_bytes, monkeypatch):
    monkeypatch.setattr(limits, "LISTING_BYTES", most_bytes)
    _, compiled, twin = listings(id, 200_000)
    assert (compiled.work, compiled.tried, compiled.work < 200_000) == (
        twin.work,
        twin.tried,
        most_bytes < 1 << 30,
    )
    for ours, theirs in zip(compiled.nodes, twin.nodes, strict=True):
        assert (ours.expression, ours.expression.bits, ours.discount) == (
            theirs.expression,
            theirs.expression.bits,
            theirs.discount,
        )
        assert list(map(plain, ours.values)) == list(map(plain, theirs.values))


@pytest.mark.parametrize("erases", [False, True])
def test_the_conditions_agree(erases, both_ways):
    problem, listing, _ = listings("0962bcdd", 150_000)
    nodes = listing.nodes.with_shapes(lambda each: each in ((), listing.root.shapes))
    subjects = nodes[nodes.rows["kind"] != KINDS["Objects"]]
    lengths, target = list(map(np.size, problem.inputs)), np.concatenate(problem.outputs, None)
    request = Request(
        subjects, nodes.of_kind("Colour") + nodes[:1], nodes.of_kind("Count")[:3], lengths, target, erases
    )
    compiled, twin = both_ways(lambda: gather(request))
    np.testing.assert_equal(tuple(compiled), tuple(twin))
    assert len(set(compiled.conditions[:, 1])) == 8
