"""Rounding a vector to a few bits a number.

The vector is cut into segments, each with a unit of its own, and a number becomes an odd multiple of its
segment's unit: ±1 at one bit, ±1 and ±3 at two, and so on.
"""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from arc_optim.settings import check_count
from arc_optim.vectors import Numbers, as_vector

# A segment is described in 16 bits: 3 for how many times its length doubles the shortest, 13 for its unit.
SHORTEST = 8
DOUBLING_BITS = 3
_SEGMENT_BITS = 16
# A unit is a positive float32 with 5 bits of mantissa, so its multiples are exact, and the same everywhere.
_DROPPED_BITS = 18
_LARGEST_UNIT = 0x7F7FFFFF >> _DROPPED_BITS
_OCTAVE = 32


@dataclass(frozen=True, eq=False)
class Codes:
    """A rounded vector as whole numbers."""

    bits: int
    doublings: Int[Tensor, " segments"]
    units: Int[Tensor, " segments"]
    levels: Int[Tensor, " size"]


def quantise(vector: Numbers, bits: int) -> Float[Tensor, " size"]:
    """Round to `bits` bits a number, from 1 to 16. The result is float32, on the vector's device.

    >>> quantise(torch.tensor([0.5, -1.5, 1.25, -0.75]), 1).tolist()
    [1.0, -1.0, 1.0, -1.0]
    """
    vector = as_vector("vector", vector)
    return decode(encode(vector, bits)).to(vector.device)


def encode(vector: Float[Tensor, " size"], bits: int) -> Codes:
    check_count("bits", bits, 1, 16)
    values = vector.detach().to("cpu", torch.float32).double()
    if not values.isfinite().all():
        place = int(values.isfinite().logical_not().nonzero()[0])
        raise ValueError(f"vector must be finite in float32, got {vector[place].item()} at index {place}")
    doublings = _segments(values)
    owner = _owners(doublings, len(values))
    units = _best_units(values, owner, bits)
    return Codes(bits, doublings, units, _levels(values, _unit_values(units)[owner], bits).int())


def decode(codes: Codes) -> Float[Tensor, " size"]:
    owner = _owners(codes.doublings, len(codes.levels))
    return _multiples(codes.levels, codes.bits) * _unit_values(codes.units)[owner]


def _segments(values: Float[Tensor, " size"]) -> Int[Tensor, " segments"]:
    """Halve a stretch wherever two scales would describe it in fewer bits than one, their own cost counted.

    At a fixed precision, n Gaussian numbers take n·log2(their root mean square) bits, plus a constant.
    """
    most = 2**DOUBLING_BITS - 1
    padding = (0, -len(values) % (SHORTEST << most))
    energy = torch.nn.functional.pad(values.square(), padding)
    counts = torch.nn.functional.pad(torch.ones_like(values), padding)
    chosen = torch.zeros(len(energy) // SHORTEST, dtype=torch.int64)
    best = torch.full((2 * len(chosen),), math.inf, dtype=torch.float64)
    for doubling in range(most + 1):
        count = counts.view(-1, SHORTEST << doubling).sum(1)
        power = energy.view(-1, SHORTEST << doubling).sum(1) / count.clamp(min=1)
        whole = count / 2 * power.clamp(min=1e-100).log2() + _SEGMENT_BITS * (count > 0)
        halves = best.view(-1, 2).sum(1)
        chosen.view(len(whole), -1)[whole <= halves] = doubling
        best = torch.minimum(whole, halves)
    starts = torch.arange(len(chosen)) * SHORTEST
    return chosen[(starts % (SHORTEST << chosen) == 0) & (starts < len(values))]


def _best_units(values: Float[Tensor, " size"], owner: Int[Tensor, " size"], bits: int) -> Tensor:
    """Each segment's unit of least squared error, from the one that clips nothing down to a 16th of it."""
    zeros = values.new_zeros(int(owner[-1]) + 1)
    largest = zeros.scatter_reduce(0, owner, values.abs(), "amax")
    covering = ((largest / (2**bits - 1)).float().view(torch.int32) >> _DROPPED_BITS) + 1
    best, least = torch.zeros_like(covering), zeros.index_add(0, owner, values.square())
    for drop in (0, *range(1, 4 * _OCTAVE, 4)):
        units = (covering - drop).clamp(0, _LARGEST_UNIT)
        unit = _unit_values(units)[owner]
        rounded = _multiples(_levels(values, unit, bits), bits) * unit
        error = zeros.index_add(0, owner, (rounded - values).square())
        best, least = torch.where(error < least, units, best), torch.minimum(error, least)
    return best


def _owners(doublings: Int[Tensor, " segments"], size: int) -> Tensor:
    return torch.repeat_interleave(SHORTEST << doublings.long())[:size]


def _unit_values(units: Int[Tensor, " segments"]) -> Float[Tensor, " segments"]:
    return (units.int() << _DROPPED_BITS).view(torch.float32)


def _levels(values: Tensor, unit: Tensor, bits: int) -> Tensor:
    half = 2 ** (bits - 1)
    return (values / unit / 2).nan_to_num_().floor_().clamp_(-half, half - 1).add_(half)


def _multiples(levels: Tensor, bits: int) -> Tensor:
    return 2 * levels.float() - (2**bits - 1)
