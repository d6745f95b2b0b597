"""Copying one object onto others."""

from typing import Literal

import numpy as np

from program_search.arrays import TURNS, draw, enlarged, over, placed
from program_search.language import primitive
from program_search.overlaps import corner_at, hiding, overlaps
from program_search.regions import Objects
from program_search.values import Plane


@primitive(bits=4, work=60)
def copy_to_others(objects: Objects, colours: Literal["in-own-colours", "in-target-colour"]) -> Plane | None:
    """The object with the most colours, or else cells, centred on each of the others."""
    if objects.count < 2:
        return None
    result = np.zeros_like(objects.plane)
    counts = objects.histogram[:, 1:]
    model = objects.pieces[((counts > 0).sum(1) * objects.plane.size + counts.sum(1)).argmax()]
    for piece, colour in zip(objects.pieces, objects.colours.tolist(), strict=True):
        if piece is not model:
            picture = model.picture if colours == "in-own-colours" else (model.picture != 0) * np.int8(colour)
            rows, columns = np.subtract(piece.mask.shape, picture.shape) // 2
            draw(result, picture, piece.top + rows, piece.left + columns)
    return result


@primitive(bits=4, work=50)
def merge_same_size(objects: Objects) -> Plane | None:
    """Each object gets the coloured cells of all the objects whose boxes have its size."""
    if objects.count < 2:
        return None
    piles: dict[tuple[int, ...], Plane] = {}
    for piece in objects.pieces:
        piles[piece.mask.shape] = over(piles.get(piece.mask.shape, piece.picture), piece.picture)
    result = np.zeros_like(objects.plane)
    for piece in objects.pieces:
        result[piece.box] = piles[piece.mask.shape]
    return result


def _variants(picture: Plane, how: str) -> list[Plane]:
    if how == "scaled":
        return [enlarged(picture, factor, factor) for factor in range(1, 5)]
    turned = [turn(picture) for turn in TURNS.values()] if how == "turned" else [picture]
    return list({(each.shape, each.tobytes()): each for each in turned}.values())


@primitive(bits=3, work=300)
def complete_copies(objects: Objects, how: Literal["plain", "turned", "scaled"]) -> Plane | None:
    """Finds fragments of the objects that have most colours or cells, and completes them."""
    if not 1 < objects.count <= 40:
        return None
    variety = np.count_nonzero(objects.histogram[:, 1:], axis=1)
    chosen = variety == variety.max()
    if how != "scaled" or chosen.all():
        chosen &= 2 * objects.sizes > objects.sizes[chosen].max()
    if chosen.all() or chosen.sum() > 4:
        return None
    fragments, matches = objects.plane * (objects.numbered(chosen) != 1), []
    for index in np.flatnonzero(chosen):
        for picture in _variants(objects.pieces[index].picture, how):
            agree, differ = overlaps(hiding(fragments, 0), hiding(picture, 0))
            merit = (agree * (differ == 0) * (agree < np.count_nonzero(picture))).ravel()
            fits = np.flatnonzero(merit)
            for at in fits[np.argsort(-merit[fits], kind="stable")[:12]]:
                matches.append((int(merit[at]), picture, corner_at(at, agree, picture)))
    result = np.zeros_like(fragments)
    for cells, picture, corner in sorted(matches, key=lambda match: -match[0]):
        copy = placed(picture, *corner, result.shape)
        if np.count_nonzero(copy * fragments) == cells:
            result, fragments = over(result, copy), fragments * (copy == 0)
    return result


@primitive(bits=4, work=80)
def repeat_towards_others(
    objects: Objects, colours: Literal["in-own-colours", "in-target-colour"]
) -> Plane | None:
    """The largest object, repeated towards each of the others and on to the edge."""
    if not 1 < objects.count <= 12:
        return None
    result, index = np.zeros_like(objects.plane), objects.sizes.argmax()
    (first, last), model = objects.corners, objects.pieces[index]
    steps = np.where(
        first > last[index], first - first[index], np.where(last < first[index], last - last[index], 0)
    )
    for (down, right), colour in zip(steps.tolist(), objects.colours.tolist(), strict=True):
        picture = model.picture if colours == "in-own-colours" else model.mask * np.int8(colour)
        for times in range(1, max(result.shape) // max(abs(down), abs(right)) + 1) if down or right else ():
            draw(result, picture, model.top + times * down, model.left + times * right)
    return result
