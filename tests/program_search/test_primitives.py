"""Each primitive keeps the laws of its kind and a law of its own, on seeded random grids."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from program_search import NONE, PRIMITIVES
from program_search.primitives.fitted import OWN, look_up, mosaic, move, output_for, stamp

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
        "Objects": [p.patches(plane), p.objects(plane), p.black_regions(plane)],
        "Colour": [0, 2, 9],
        "Count": [0, 3],
        "Size": [(1, 1), (3, 2), plane.shape, (2 * plane.shape[0], 3 * plane.shape[1])],
    }.get(kind, kind)


@pytest.mark.parametrize("primitive", PRIMITIVES, ids=repr)
def test_a_primitive_gives_its_kind_and_changes_nothing(primitive):
    parameters, [kind] = [slot.choices or slot.kinds[0] for slot in primitive.slots], primitive.results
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
                    assert set(value.ravel()) <= {0, *plane.ravel(), *arguments[: primitive is p.one_colour]}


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
    "commonest_non_black": lambda g: counts(g)[p.commonest_non_black(g)] == counts(g)[1:].max(),
    "rarest_non_black": lambda g: counts(g)[p.rarest_non_black(g)] == min(filter(None, counts(g)[1:])),
    "second_commonest_non_black": lambda g: (
        p.second_commonest_non_black(g) == p.commonest_non_black(p.remove_colour(g, p.commonest_non_black(g)))
    ),
    "commonest_among": lambda g: p.commonest_among(g, g == g.max()) == g.max(),
    "cells_of": lambda g: same(sum(colour * p.cells_of(g, colour) for colour in range(10)), g),
    "coloured": lambda g: same(p.coloured(g), ~p.cells_of(g, 0)),
    "where_highest": lambda g: same(p.where_highest(g.astype(np.int32)), g == g.max()),
    "where_lowest": lambda g: same(p.where_lowest(g.astype(np.int32) - 1), g == g[g > 0].min()),
    "highest": lambda g: p.highest(p.area(p.colour_groups(g))) == counts(g)[1:].max(),
    "lowest": lambda g: p.lowest(p.area(p.colour_groups(g))) == counts(g)[p.rarest_non_black(g)],
    "keep_cells": lambda g: same(p.keep_cells(g, g > 1) + p.keep_cells(g, g <= 1), g),
    "keep_colour": lambda g: same(p.keep_colour(g, 2), p.keep_cells(g, p.cells_of(g, 2))),
    "remove_colour": lambda g: same(p.keep_colour(g, 2) + p.remove_colour(g, 2), g),
    "pick": lambda g: same(
        p.pick(p.objects(beside(solid(g), 2 + solid(g), solid(g))), "unusual"),
        beside(0 * solid(g), solid(g), 0 * solid(g)) > 0,
    ),
    "count_objects": lambda g: p.count_objects(p.objects_by_sides(g)) == ndimage.label(g)[1],
    "count_cells": lambda g: p.count_cells(g == 2) == counts(g)[2],
    "count_colours": lambda g: p.count_colours(g) == len(set(g.flat) - {0}),
    "patches": coarser(p.patches, p.patches_by_corners),
    "patches_by_corners": coarser(p.patches_by_corners, p.colour_groups),
    "colour_groups": lambda g: p.colour_groups(g).count == p.count_colours(g),
    "objects_by_sides": lambda g: same(p.objects_by_sides(g).labels, ndimage.label(g)[0]),
    "objects": lambda g: same(p.objects(g).labels, ndimage.label(g, np.ones((3, 3)))[0]),
    "clusters": coarser(p.objects, p.clusters),
    "as_one_object": lambda g: same(p.as_one_object(g).labels, g != 0),
    "black_regions": lambda g: same(p.black_regions(g).labels, ndimage.label(g == 0)[0]),
    "regions_between": lambda g: same(p.regions_between(g, 0).labels, p.objects_by_sides(g).labels),
    "panels": lambda g: same(p.panels(np.hstack([g, 0 * g[:, :1] + 7, g])).pieces[1].picture, g),
    "strips": lambda g: same([piece.picture[0] for piece in p.strips(g, "rows").pieces], g),
    "area": measures(p.area, lambda cells, _: cells.sum()),
    "box_area": measures(p.box_area, lambda cells, _: cells.size),
    "extent": measures(p.extent, lambda cells, _: len(cells), "rows"),
    "gaps_in_box": measures(p.gaps_in_box, lambda cells, _: (~cells).sum()),
    "number_of_colours": measures(p.number_of_colours, lambda cells, picture: len(set(picture[cells]))),
    "area_of_colour": measures(p.area_of_colour, lambda _, picture: (picture == 2).sum(), 2),
    "symmetries": measures(p.symmetries, mirror_count),
    "holes": measures(p.holes, lambda cells, _: ndimage.label(ndimage.binary_fill_holes(cells) & ~cells)[1]),
    "distance_in_box": measures(p.distance_in_box, lambda cells, _: np.arange(len(cells))[:, None], "up"),
    "in_half": measures(
        p.in_half, lambda c, _: 1 + np.sign(2 * np.arange(len(c))[:, None] + 1 - len(c)), "down"
    ),
    "shape_code": lambda g: same(
        p.shape_code(p.objects(np.pad(2 * g, 1)))[1:-1, 1:-1], p.shape_code(p.objects(g))
    ),
    "edges_touched": lambda g: p.edges_touched(p.objects(np.pad(solid(g), ((1, 0), (0, 0))))).max() == 3,
    "rank_from": mirrors(
        lambda g: p.rank_from(p.objects(g), "left"), lambda g: p.rank_from(p.objects(g), "right")
    ),
    "area_rank": lambda g: same(p.area_rank(p.objects(g)) == 0, p.pick(p.objects(g), "largest")),
    "colour_objects_from": lambda g: same(p.colour_objects_from(p.patches(g), g), g),
    "rarest_own_colour": lambda g: (
        counts(g)[p.rarest_own_colour(p.as_one_object(g)).max()] == counts(g)[p.rarest_non_black(g)]
    ),
    "touching_colour": lambda g: same(p.touching_colour(p.black_regions(ring(g)), "most"), 3 - ring(g)),
    "nearest_colour": lambda g: same(p.nearest_colour(p.patches(ring(g) + 1)), 4 - ring(g)),
    "distance_from_side": lambda g: (
        p.distance_from_side(g, "up") + p.distance_from_side(g, "down") == len(g) - 1
    ).all(),
    "from_edge": lambda g: same(p.from_edge(np.pad(g, 1))[1:-1, 1:-1], p.from_edge(g) + 1),
    "from_middle": lambda g: same(p.from_middle(np.pad(g, 1), "rows")[1:-1, 1:-1], p.from_middle(g, "rows")),
    "from_diagonal": lambda g: same(p.from_diagonal(g, "falling") == 0, np.eye(*g.shape)),
    "coloured_neighbours": lambda g: same(
        p.coloured_neighbours(g, "all") + (g > 0),
        ndimage.convolve(1 * (g > 0), np.ones((3, 3)), mode="constant"),
    ),
    "like_neighbours": lambda g: same(
        p.like_neighbours(g, "all")[g == 1], p.coloured_neighbours(p.keep_colour(g, 1), "all")[g == 1]
    ),
    "distance": lambda g: same(p.distance(g, "straight"), ndimage.distance_transform_cdt(g == 0, "taxicab")),
    "distance_along": lambda g: same(p.distance_along(g, "up") == 1, p.shift(g, "down") > 0),
    "sides_blocked": lambda g: same(p.sides_blocked(ring(g)) == 4, p.colour_around_holes(ring(g)) > 0),
    "run_length": lambda g: same(p.run_length(g.repeat(2, 1), "rows")[:, ::2], 2 * p.run_length(g, "rows")),
    "line_count": lambda g: p.line_count(g, "rows")[:, 0].sum() == np.count_nonzero(g),
    "thickness": lambda g: same(
        (p.thickness(g) > 1) & (g == 0), ndimage.binary_opening(g == 0, np.ones((2, 2)))
    ),
    "largest_rectangle": lambda g: same(
        p.largest_rectangle(ring(g), "black"), p.colour_around_holes(ring(g)) > 0
    ),
    "distance_beyond": lambda g: (
        np.flatnonzero(p.distance_beyond(g, "down")[:, 0] == 0) == np.flatnonzero(g.any(1))[0]
    ),
    "crop": lambda g: same(trimmed(np.pad(solid(g), 2)), solid(g)),
    "crop_inside": lambda g: same(p.crop_inside(framed := np.pad(g, 1, constant_values=7), framed == 7), g),
    "hidden_part": lambda g: same(p.hidden_part(holed(kaleidoscope(g)), 9, "symmetry"), busy(g)[1:3, 1:3]),
    "window": lambda g: same(p.window(np.pad(g, 3), np.pad(g >= 0, 3), g.shape), g),
    "part": lambda g: same(p.part(beside(2 * g, g, 2 * g)[:, :-1], g.shape, "second"), g),
    "drop_lines": lambda g: same(p.drop_lines(g.repeat(3, 0), "doubles"), p.drop_lines(g, "doubles")),
    "turn": lambda g: (
        same(p.turn(g, "anticlockwise"), np.rot90(g)) and same(p.turn(np.rot90(g), "clockwise"), g)
    ),
    "blank": lambda g: same(p.blank(g.shape), 0 * g),
    "one_colour": lambda g: same(p.one_colour(4, g.shape), 0 * g + 4),
    "tile": lambda g: same(p.tile(g, (2 * len(g), g.shape[1])), np.vstack([g, g])),
    "stretch": lambda g: same(p.stretch(g, (2 * len(g), g.shape[1])), g.repeat(2, 0)),
    "shrink": lambda g: same(p.shrink(p.stretch(g, (2 * len(g), 3 * g.shape[1])), g.shape, "counts"), g),
    "pad": lambda g: same(p.part(p.pad(g, (20, 20), "bottom-left"), g.shape, "bottom-left"), g),
    "fractal": lambda g: same(p.fractal(g[:6, :5]), np.kron(g[:6, :5] > 0, g[:6, :5])),
    "cell_for_each_object": lambda g: same(
        p.cell_for_each_object(p.objects(np.kron(busy(g), np.int8([[1, 1, 0], [0, 0, 0]])))), busy(g)
    ),
    "overlay_objects": lambda g: same(
        p.overlay_objects(p.objects(beside(solid(g), 1 + solid(g))), "first"), solid(g)
    ),
    "ray": lambda g: same(p.ray(g, "down") > 0, np.maximum.accumulate(p.shift(g, "down")) > 0),
    "rays": lambda g: same(p.rays(dot(g), "diagonals"), eye(g) | eye(g)[::-1]),
    "lines_through_objects": lambda g: same(
        p.lines_through_objects(p.spread_to_neighbours(dot(g), "all"), "straight"), p.rays(dot(g), "straight")
    ),
    "connect": lambda g: (
        holds(p.ray(g, "left"), p.connect(g, "rows")) and holds(p.ray(g, "right"), p.connect(g, "rows"))
    ),
    "connect_across": lambda g: p.connect_across(g, "all")[p.connect(g, "all") > 0].all(),
    "extend_lines": lambda g: same(
        (short := np.pad(eye(g)[3:-3, 3:-3], 3)) | p.extend_lines(short, "diagonals"), eye(g)
    ),
    "line_colour": lambda g: same(p.line_colour(g, "rows")[:, 0], [p.commonest_non_black(row) for row in g]),
    "edge_colour": lambda g: (p.edge_colour(g, "down") == g[-1]).all(),
    "rays_from_tips": lambda g: same(
        p.rays_from_tips(p.objects(np.pad(np.int8([[1, 1, 2]]), ((0, 0), (2, len(g))))), "forwards")[0],
        [0] * 5 + [2] * len(g),
    ),
    "lines_to_larger": lambda g: same(
        p.lines_to_larger(np.int8([[2, *[0] * len(g), 1, 1]]), "straight")[0], [0, *[2] * len(g), 2, 0]
    ),
    "corner_rays": mirrors(lambda g: p.corner_rays(g) > 0),
    "spread_to_neighbours": lambda g: same(
        p.spread_to_neighbours(g, "all") > 0, p.coloured_neighbours(g, "all") > 0
    ),
    "fill_from_nearest": lambda g: holds(p.fill_from_nearest(g), g) and p.fill_from_nearest(dot(g)).all(),
    "local_majority": lambda g: same(p.local_majority(g.repeat(3, 0).repeat(3, 1))[1::3, 1::3], g),
    "colour_around_holes": lambda g: same(
        (p.colour_around_holes(h := ring(g) | np.pad(g, 2)) | h) > 0, ndimage.binary_fill_holes(h)
    ),
    "boxes": lambda g: (
        same(p.boxes(p.objects(ring(g)), "outline"), ring(g)) and p.boxes(p.objects(g), "filled")[g > 0].all()
    ),
    "centres": lambda g: same(p.centres(p.objects(p.spread_to_neighbours(dot(g), "all"))), dot(g)),
    "box_corners": lambda g: same(
        p.boxes(p.as_one_object(p.box_corners(p.objects(ring(g)), "all")), "outline"), ring(g)
    ),
    "turn_each": lambda g: same(trimmed(p.turn_each(p.as_one_object(g), "half")), trimmed(g)[::-1, ::-1]),
    "reverse_colours": lambda g: same(
        p.reverse_colours(p.as_one_object(h := ring(g)[1:-1, 1:-1] + 1)), 5 - h
    ),
    "mend_symmetry": lambda g: same(p.mend_symmetry(holed(kaleidoscope(g)), 9), kaleidoscope(g)),
    "mend_pattern": lambda g: same(
        p.mend_pattern(holed(np.tile(busy(g), (3, 2))), 9), np.tile(busy(g), (3, 2))
    ),
    "denoise": lambda g: same(p.denoise(holed(np.tile(busy(g), (4, 4)))), np.tile(busy(g), (4, 4))),
    "continue_pattern": lambda g: same(
        p.continue_pattern(np.tile(busy(g), (2, 2)), (12, 15)), np.tile(busy(g), (3, 3))
    ),
    "repeat_box": lambda g: same(
        p.repeat_box(np.pad(np.tile(busy(g), (2, 2)), ((4,), (5,))), "both"), np.tile(busy(g), (4, 4))
    ),
    "repeat_by_best_step": lambda g: same(p.repeat_by_best_step(np.pad(eye(g)[3:-3, 3:-3], 3)), eye(g)),
    "mirror_about": lambda g: same(trimmed(h := p.mirror_about(g, 0, "mirrors")) > 0, trimmed(h)[::-1] > 0),
    "best_fitting_copy": lambda g: same(p.best_fitting_copy(h := np.pad(kaleidoscope(g), (0, 3)), "half"), h),
    "symmetrise": lambda g: same(p.symmetrise(holed(kaleidoscope(g)) % 9)[1:3, 1:3], busy(g)[1:3, 1:3]),
    "shift": lambda g: same(p.shift(g, "down-left")[1:, :-1], g[:-1, 1:]),
    "fall": lambda g: same(counts(h := p.fall(g, "down")), counts(g)) and not (h[:-1] * (h[1:] == 0)).any(),
    "slide_towards": lambda g: same(
        p.slide_towards(p.patches(np.int8([[2, *[0] * len(g), 1]])), 1)[0], [*[0] * len(g), 2, 1]
    ),
    "copy_to_others": lambda g: same(
        trimmed(p.copy_to_others(p.objects(np.pad(beside(busy(g), dot(g)), 3)), "in-own-colours")), busy(g)
    ),
    "merge_same_size": lambda g: same(
        p.merge_same_size(p.panels(np.hstack([g, line := 0 * g[:, :1] + 7, 0 * g]))),
        np.hstack([g, 0 * line, g]),
    ),
    "complete_copies": lambda g: same(
        trimmed(
            p.complete_copies(p.objects(np.pad(beside(busy(g), busy(g)[::-1][:2, :3], gap=4), 4)), "turned")
        ),
        busy(g)[::-1],
    ),
    "repeat_towards_others": lambda g: same(
        p.repeat_towards_others(p.objects(np.int8([[1, 1, 0, 2, *[0] * 5]])), "in-target-colour")[0],
        [0, 0, 0, 2, 2, 0, 2, 2, 0],
    ),
    "mosaic": lambda g: same(mosaic(g, (("same", "left-right"),)), np.hstack([g, g[:, ::-1]])),
    "stamp": lambda g: same(stamp(g, np.int8([[0, 0, 0], [0, 0, OWN], [0, 0, 0]])), p.shift(g, "right")),
    "move": lambda g: same(move(np.pad(g, 3), (-3, 3))[: len(g), 6:], g),
    "look_up": lambda g: same(look_up(g, {colour: 2 * colour for colour in range(5)}), 2 * g),
    "output_for": lambda g: (
        same(output_for(3, table := ((3, g.tolist()),)), g) and output_for(2, table) is None
    ),
}


def test_every_primitive_has_a_law():
    assert set(vars(p)) <= set(LAWS)


@pytest.mark.parametrize("name", LAWS)
def test_a_primitive_keeps_its_law(name):
    assert [seed for seed, plane in enumerate(SCENES) if not LAWS[name](plane)] == []
