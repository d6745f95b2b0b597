"""Each primitive keeps the laws of its kind and a law of its own, on seeded random grids."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from program_search import NONE, PRIMITIVES
from program_search.arrays import moved
from program_search.fitted import OWN, displace, look_up, mosaic, recall, stamp

p = SimpleNamespace(**{each.name: each for each in PRIMITIVES})
same = np.array_equal


def scene(seed):
    """A few overlapping rectangles and specks."""
    random = np.random.default_rng(seed)
    plane = np.zeros(random.integers(6, 13, 2), np.int8)
    for colour in (1, 2, 3, 1, 2):
        (top, left), (rows, columns) = random.integers(0, plane.shape), random.integers(1, 4, 2)
        plane[top : top + rows, left : left + columns] = colour
    plane[random.random(plane.shape) < 0.05] = 4
    return plane


SCENES = [scene(seed) for seed in range(8)]
ODD = [
    np.int8([[0]]),
    np.int8([[3]]),
    np.zeros((3, 4), np.int8),
    np.int8([[1, 0, 2, 2]]),
    np.full((4, 2), 2, np.int8),
]


def choices(kind, plane):
    return {
        "Plane": [plane],
        "Original": [plane],
        "Mask": [plane == 1, plane == 9],
        "Numbers": [p.area(p.patches(plane))],
        "Objects": [p.patches(plane), p.objects(plane), p.gaps(plane)],
        "Colour": [0, 2, 9],
        "Count": [0, 3],
        "Size": [(1, 1), (3, 2), plane.shape, (2 * plane.shape[0], 3 * plane.shape[1])],
    }.get(kind, kind)


@pytest.mark.parametrize("primitive", PRIMITIVES, ids=repr)
def test_a_primitive_gives_its_kind_and_changes_nothing(primitive):
    parameters, kind = primitive.signature
    assert primitive.__doc__
    for plane in (each.copy() for each in SCENES[:2] + ODD):
        plane.flags.writeable = False
        for arguments in itertools.product(*(choices(each, plane) for each in parameters)):
            if (value := primitive(*arguments)) is None:
                continue
            if kind in ("Colour", "Count"):
                assert type(value) is int
                assert 0 <= value <= (9 if kind == "Colour" else plane.size)
            elif kind == "Objects":
                assert set(value.labels.ravel()) - {0} == set(range(1, value.count + 1))
            else:
                assert value.dtype == {"Plane": np.int8, "Mask": bool, "Numbers": np.int32}[kind]
                assert value.shape == plane.shape or primitive.resizes or primitive is p.turn
                assert value.min(initial=0) >= NONE
                if kind == "Plane":
                    assert set(value.ravel()) <= {0, *plane.ravel(), *arguments[: primitive is p.flat]}


def counts(plane):
    return np.bincount(plane.ravel(), minlength=10)


def per_object(objects, measure):
    """An independent measure of each object, from its cells in its box."""
    result = np.full(objects.labels.shape, NONE)
    for label, box in enumerate(ndimage.find_objects(objects.labels), 1):
        cells = objects.labels[box] == label
        result[box] = np.where(cells, measure(cells, objects.plane[box] * cells), result[box])
    return result


def measures(primitive, measure, *options):
    return lambda g: same(primitive(p.objects(g), *options), per_object(p.objects(g), measure))


def mirrors(function, other=None):
    """`function` on the mirrored plane is the mirror image of `other`, or of itself."""
    return lambda g: same(function(g[:, ::-1]), (other or function)(g)[:, ::-1])


def holds(plane, part):
    return not ((part != 0) & (part != plane)).any()


def coarser(fine, coarse):
    return lambda g: (
        len(set(zip(fine(g).labels.flat, coarse(g).labels.flat, strict=True))) == fine(g).count + 1
    )


def trimmed(plane):
    return p.crop(plane, plane != 0)


def solid(plane):
    """One object that has the plane's colours, with a blue cell in its first corner."""
    return np.pad(np.where(plane, plane, 5), ((1, 0), (1, 0)), constant_values=1)


def holed(plane):
    plane = plane.copy()
    plane[1:3, 1:3] = 9
    return plane


def busy(plane):
    return np.random.default_rng(int(plane.sum())).integers(1, 9, (4, 5), np.int8)


def kaleidoscope(plane):
    return np.pad(busy(plane), ((0, 4), (0, 5)), "symmetric")


def beside(*planes, gap=1):
    height = max(map(len, planes))
    return np.hstack([np.pad(each, ((0, height - len(each)), (0, gap))) for each in planes])


def ring(plane):
    return np.pad(np.pad(0 * plane, 1, constant_values=3), 1)


def dot(plane):
    return np.pad(np.int8([[2]]), ((len(plane),) * 2,) * 2)


def eye(plane):
    return 2 * np.eye(2 * len(plane) + 1, dtype=np.int8)


def mirror_count(_, picture):
    return sum(
        same(picture, each) for each in (picture[::-1], picture[:, ::-1], picture.T, picture.T[::-1, ::-1])
    )


LAWS = {
    "commonest": lambda g: counts(g)[p.commonest(g)] == counts(g)[1:].max(),
    "rarest": lambda g: counts(g)[p.rarest(g)] == min(filter(None, counts(g)[1:])),
    "second_commonest": lambda g: p.second_commonest(g) == p.commonest(p.without(g, p.commonest(g))),
    "colour_at": lambda g: p.colour_at(g, g == g.max()) == g.max(),
    "has": lambda g: same(sum(colour * p.has(g, colour) for colour in range(10)), g),
    "coloured": lambda g: same(p.coloured(g), ~p.has(g, 0)),
    "most": lambda g: same(p.most(g.astype(np.int32)), g == g.max()),
    "least": lambda g: same(p.least(g.astype(np.int32) - 1), g == g[g > 0].min()),
    "highest": lambda g: p.highest(p.area(p.colour_groups(g))) == counts(g)[1:].max(),
    "lowest": lambda g: p.lowest(p.area(p.colour_groups(g))) == counts(g)[p.rarest(g)],
    "keep": lambda g: same(p.keep(g, g > 1) + p.keep(g, g <= 1), g),
    "only": lambda g: same(p.only(g, 2), p.keep(g, p.has(g, 2))),
    "without": lambda g: same(p.only(g, 2) + p.without(g, 2), g),
    "pick": lambda g: same(
        p.pick(p.objects(beside(solid(g), 2 + solid(g), solid(g))), "unusual"),
        beside(0 * solid(g), solid(g), 0 * solid(g)) > 0,
    ),
    "count_objects": lambda g: p.count_objects(p.blocks(g)) == ndimage.label(g)[1],
    "count_cells": lambda g: p.count_cells(g == 2) == counts(g)[2],
    "count_colours": lambda g: p.count_colours(g) == len(set(g.flat) - {0}),
    "patches": coarser(p.patches, p.figures),
    "figures": coarser(p.figures, p.colour_groups),
    "colour_groups": lambda g: p.colour_groups(g).count == p.count_colours(g),
    "blocks": lambda g: same(p.blocks(g).labels, ndimage.label(g)[0]),
    "objects": lambda g: same(p.objects(g).labels, ndimage.label(g, np.ones((3, 3)))[0]),
    "clusters": coarser(p.objects, p.clusters),
    "whole": lambda g: same(p.whole(g).labels, g != 0),
    "gaps": lambda g: same(p.gaps(g).labels, ndimage.label(g == 0)[0]),
    "rooms": lambda g: same(p.rooms(g, 0).labels, p.blocks(g).labels),
    "panels": lambda g: same(p.panels(np.hstack([g, 0 * g[:, :1] + 7, g])).pieces[1].picture, g),
    "strips": lambda g: same([piece.picture[0] for piece in p.strips(g, "rows").pieces], g),
    "area": measures(p.area, lambda cells, _: cells.sum()),
    "box_area": measures(p.box_area, lambda cells, _: cells.size),
    "extent": measures(p.extent, lambda cells, _: len(cells), "rows"),
    "missing": measures(p.missing, lambda cells, _: (~cells).sum()),
    "variety": measures(p.variety, lambda cells, picture: len(set(picture[cells]))),
    "amount": measures(p.amount, lambda _, picture: (picture == 2).sum(), 2),
    "symmetries": measures(p.symmetries, mirror_count),
    "holes": measures(p.holes, lambda cells, _: ndimage.label(ndimage.binary_fill_holes(cells) & ~cells)[1]),
    "inset": measures(p.inset, lambda cells, _: np.arange(len(cells))[:, None], "up"),
    "in_half": measures(
        p.in_half, lambda c, _: 1 + np.sign(2 * np.arange(len(c))[:, None] + 1 - len(c)), "down"
    ),
    "shape": lambda g: same(p.shape(p.objects(np.pad(2 * g, 1)))[1:-1, 1:-1], p.shape(p.objects(g))),
    "edges_touched": lambda g: p.edges_touched(p.objects(np.pad(solid(g), ((1, 0), (0, 0))))).max() == 3,
    "order": mirrors(lambda g: p.order(p.objects(g), "left"), lambda g: p.order(p.objects(g), "right")),
    "area_rank": lambda g: same(p.area_rank(p.objects(g)) == 0, p.pick(p.objects(g), "largest")),
    "flood": lambda g: same(p.flood(p.patches(g), g), g),
    "minor_colour": lambda g: counts(g)[p.minor_colour(p.whole(g)).max()] == counts(g)[p.rarest(g)],
    "touching_colour": lambda g: same(p.touching_colour(p.gaps(ring(g)), "commonest"), 3 - ring(g)),
    "nearest_colour": lambda g: same(p.nearest_colour(p.patches(ring(g) + 1)), 4 - ring(g)),
    "position": lambda g: (p.position(g, "up") + p.position(g, "down") == len(g) - 1).all(),
    "from_edge": lambda g: same(p.from_edge(np.pad(g, 1))[1:-1, 1:-1], p.from_edge(g) + 1),
    "from_middle": lambda g: same(p.from_middle(np.pad(g, 1), "rows")[1:-1, 1:-1], p.from_middle(g, "rows")),
    "diagonal": lambda g: same(p.diagonal(g, "falling") == 0, np.eye(*g.shape)),
    "neighbours": lambda g: same(
        p.neighbours(g, "all") + (g > 0), ndimage.convolve(1 * (g > 0), np.ones((3, 3)), mode="constant")
    ),
    "like_neighbours": lambda g: same(
        p.like_neighbours(g, "all")[g == 1], p.neighbours(p.only(g, 1), "all")[g == 1]
    ),
    "distance": lambda g: same(p.distance(g, "straight"), ndimage.distance_transform_cdt(g == 0, "taxicab")),
    "distance_along": lambda g: same(p.distance_along(g, "up") == 1, p.shift(g, "down") > 0),
    "walls": lambda g: same(p.walls(ring(g)) == 4, p.enclosed(ring(g)) > 0),
    "run_length": lambda g: same(p.run_length(g.repeat(2, 1), "rows")[:, ::2], 2 * p.run_length(g, "rows")),
    "line_count": lambda g: p.line_count(g, "rows")[:, 0].sum() == np.count_nonzero(g),
    "thickness": lambda g: same(
        (p.thickness(g) > 1) & (g == 0), ndimage.binary_opening(g == 0, np.ones((2, 2)))
    ),
    "largest_rectangle": lambda g: same(p.largest_rectangle(ring(g), "black"), p.enclosed(ring(g)) > 0),
    "beyond": lambda g: np.flatnonzero(p.beyond(g, "down")[:, 0] == 0) == np.flatnonzero(g.any(1))[0],
    "crop": lambda g: same(trimmed(np.pad(solid(g), 2)), solid(g)),
    "inside": lambda g: same(p.inside(framed := np.pad(g, 1, constant_values=7), framed == 7), g),
    "hidden_part": lambda g: same(p.hidden_part(holed(kaleidoscope(g)), 9, "symmetry"), busy(g)[1:3, 1:3]),
    "window": lambda g: same(p.window(np.pad(g, 3), np.pad(g >= 0, 3), g.shape), g),
    "part": lambda g: same(p.part(beside(2 * g, g, 2 * g)[:, :-1], g.shape, "second"), g),
    "squeeze": lambda g: same(p.squeeze(g.repeat(3, 0), "doubles"), p.squeeze(g, "doubles")),
    "turn": lambda g: (
        same(p.turn(g, "anticlockwise"), np.rot90(g)) and same(p.turn(np.rot90(g), "clockwise"), g)
    ),
    "blank": lambda g: same(p.blank(g.shape), 0 * g),
    "flat": lambda g: same(p.flat(4, g.shape), 0 * g + 4),
    "tile": lambda g: same(p.tile(g, (2 * len(g), g.shape[1])), np.vstack([g, g])),
    "stretch": lambda g: same(p.stretch(g, (2 * len(g), g.shape[1])), g.repeat(2, 0)),
    "shrink": lambda g: same(p.shrink(p.stretch(g, (2 * len(g), 3 * g.shape[1])), g.shape, "counts"), g),
    "pad": lambda g: same(p.part(p.pad(g, (20, 20), "bottom-left"), g.shape, "bottom-left"), g),
    "fractal": lambda g: same(p.fractal(g[:6, :5]), np.kron(g[:6, :5] > 0, g[:6, :5])),
    "layout": lambda g: same(p.layout(p.objects(np.kron(busy(g), np.int8([[1, 1, 0], [0, 0, 0]])))), busy(g)),
    "pile": lambda g: same(p.pile(p.objects(beside(solid(g), 1 + solid(g))), "first"), solid(g)),
    "ray": lambda g: same(p.ray(g, "down") > 0, np.maximum.accumulate(p.shift(g, "down")) > 0),
    "rays": lambda g: same(p.rays(dot(g), "diagonals"), eye(g) | eye(g)[::-1]),
    "cross": lambda g: same(p.cross(p.halo(dot(g), "all"), "straight"), p.rays(dot(g), "straight")),
    "connect": lambda g: (
        holds(p.ray(g, "left"), p.connect(g, "rows")) and holds(p.ray(g, "right"), p.connect(g, "rows"))
    ),
    "connect_across": lambda g: p.connect_across(g, "all")[p.connect(g, "all") > 0].all(),
    "prolong": lambda g: same(
        (short := np.pad(eye(g)[3:-3, 3:-3], 3)) | p.prolong(short, "diagonals"), eye(g)
    ),
    "line_colour": lambda g: same(p.line_colour(g, "rows")[:, 0], [p.commonest(row) for row in g]),
    "edge_colour": lambda g: (p.edge_colour(g, "down") == g[-1]).all(),
    "shoot": lambda g: same(
        p.shoot(p.objects(np.pad(np.int8([[1, 1, 2]]), ((0, 0), (2, len(g))))), "forwards")[0],
        [0] * 5 + [2] * len(g),
    ),
    "beams": lambda g: same(
        p.beams(np.int8([[2, *[0] * len(g), 1, 1]]), "straight")[0], [0, *[2] * len(g), 2, 0]
    ),
    "corner_rays": mirrors(lambda g: p.corner_rays(g) > 0),
    "halo": lambda g: same(p.halo(g, "all") > 0, p.neighbours(g, "all") > 0),
    "spread": lambda g: holds(p.spread(g), g) and p.spread(dot(g)).all(),
    "majority": lambda g: same(p.majority(g.repeat(3, 0).repeat(3, 1))[1::3, 1::3], g),
    "enclosed": lambda g: same(
        (p.enclosed(h := ring(g) | np.pad(g, 2)) | h) > 0, ndimage.binary_fill_holes(h)
    ),
    "boxes": lambda g: (
        same(p.boxes(p.objects(ring(g)), "outline"), ring(g)) and p.boxes(p.objects(g), "filled")[g > 0].all()
    ),
    "centres": lambda g: same(p.centres(p.objects(p.halo(dot(g), "all"))), dot(g)),
    "box_corners": lambda g: same(
        p.boxes(p.whole(p.box_corners(p.objects(ring(g)), "all")), "outline"), ring(g)
    ),
    "turn_each": lambda g: same(trimmed(p.turn_each(p.whole(g), "half")), trimmed(g)[::-1, ::-1]),
    "reverse_colours": lambda g: same(p.reverse_colours(p.whole(h := ring(g)[1:-1, 1:-1] + 1)), 5 - h),
    "mend_symmetry": lambda g: same(p.mend_symmetry(holed(kaleidoscope(g)), 9), kaleidoscope(g)),
    "mend_pattern": lambda g: same(
        p.mend_pattern(holed(np.tile(busy(g), (3, 2))), 9), np.tile(busy(g), (3, 2))
    ),
    "denoise": lambda g: same(p.denoise(holed(np.tile(busy(g), (4, 4)))), np.tile(busy(g), (4, 4))),
    "continue_pattern": lambda g: same(
        p.continue_pattern(np.tile(busy(g), (2, 2)), (12, 15)), np.tile(busy(g), (3, 3))
    ),
    "wallpaper": lambda g: same(
        p.wallpaper(np.pad(np.tile(busy(g), (2, 2)), ((4,), (5,))), "both"), np.tile(busy(g), (4, 4))
    ),
    "carry_on": lambda g: same(p.carry_on(np.pad(eye(g)[3:-3, 3:-3], 3)), eye(g)),
    "mirror_about": lambda g: same(trimmed(h := p.mirror_about(g, 0, "mirrors")) > 0, trimmed(h)[::-1] > 0),
    "best_fit": lambda g: same(p.best_fit(h := np.pad(kaleidoscope(g), (0, 3)), "half"), h),
    "symmetrise": lambda g: same(p.symmetrise(holed(kaleidoscope(g)) % 9)[1:3, 1:3], busy(g)[1:3, 1:3]),
    "shift": lambda g: same(p.shift(g, "down-left")[1:, :-1], g[:-1, 1:]),
    "fall": lambda g: same(counts(h := p.fall(g, "down")), counts(g)) and not (h[:-1] * (h[1:] == 0)).any(),
    "attract": lambda g: same(
        p.attract(p.patches(np.int8([[2, *[0] * len(g), 1]])), 1)[0], [*[0] * len(g), 2, 1]
    ),
    "centre_on": lambda g: same(p.centre_on(moved(dot(g), (2, 3)) + ring(eye(g)[2:-2, 2:-2]), 3), dot(g)),
    "copy_to_others": lambda g: same(
        trimmed(p.copy_to_others(p.objects(np.pad(beside(busy(g), dot(g)), 3)), "own")), busy(g)
    ),
    "share": lambda g: same(
        p.share(p.panels(np.hstack([g, line := 0 * g[:, :1] + 7, 0 * g]))), np.hstack([g, 0 * line, g])
    ),
    "complete_copies": lambda g: same(
        trimmed(
            p.complete_copies(p.objects(np.pad(beside(busy(g), busy(g)[::-1][:2, :3], gap=4), 4)), "turned")
        ),
        busy(g)[::-1],
    ),
    "march": lambda g: same(
        p.march(p.objects(np.int8([[1, 1, 0, 2, *[0] * 5]])), "theirs")[0], [0, 0, 0, 2, 2, 0, 2, 2, 0]
    ),
    "mosaic": lambda g: same(mosaic(g, (("same", "left-right"),)), np.hstack([g, g[:, ::-1]])),
    "stamp": lambda g: same(stamp(g, np.int8([[0, 0, 0], [0, 0, OWN], [0, 0, 0]])), p.shift(g, "right")),
    "displace": lambda g: same(displace(np.pad(g, 3), (-3, 3))[: len(g), 6:], g),
    "look_up": lambda g: same(look_up(g, {colour: 2 * colour for colour in range(5)}), 2 * g),
    "recall": lambda g: recall(3, {3: g}) is g and recall(2, {3: g}) is None,
}


def test_every_primitive_has_a_law():
    assert set(vars(p)) <= set(LAWS)


@pytest.mark.parametrize("name", LAWS)
def test_a_primitive_keeps_its_law(name):
    assert [seed for seed, plane in enumerate(SCENES) if not LAWS[name](plane)] == []
