import math
import struct
import zlib

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_optim import generator, pack, quantise, unpack


def normal(size, step=0):
    return torch.randn(size, generator=generator(0, "test", step))


def relative_error(rounded, vector):
    return ((rounded - vector).square().sum() / vector.square().sum()).item()


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    values=st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=70),
    bits=st.integers(1, 16),
    note=st.binary(max_size=9),
)
def test_unpacking_gives_exactly_the_rounded_vector(values, bits, note):
    vector = torch.tensor(values)
    unpacked = unpack(pack(vector, bits, note=note))
    assert torch.equal(unpacked.vector, quantise(vector, bits))
    assert (unpacked.bits, unpacked.note) == (bits, note)
    assert (unpacked.vector.double() - vector).norm() <= vector.double().norm()


# The least error of any uniform quantiser on a Gaussian (Max, 1960).
@pytest.mark.parametrize(("bits", "least"), [(1, 0.3634), (2, 0.1188), (3, 0.03744), (4, 0.01154)])
def test_few_bits_are_used_as_well_as_theory_allows(bits, least):
    vector = normal(50_000)
    assert relative_error(quantise(vector, bits), vector) == pytest.approx(least, rel=0.04)


def test_each_bit_cuts_the_error_and_costs_one_bit_a_number():
    vector = normal(10_000)
    files = [pack(vector, bits) for bits in range(1, 17)]
    errors = torch.tensor([relative_error(unpack(file).vector, vector) for file in files])
    assert (errors[1:] < errors[:-1] / 2.9).all()
    assert [len(file) for file in files] == [1250 * bits + 40 for bits in range(1, 17)]


@pytest.mark.parametrize(("bits", "bound"), [(1, 0.5), (2, 0.2), (6, 0.002)])
def test_parts_of_very_different_scales_each_keep_their_precision(bits, bound):
    shapes = [(3000, 1.0), (200, 1e-4), (56, 300.0), (1501, 0.01), (99, 0.0), (700, 1e-8)]
    parts = [normal(size, step) * scale for step, (size, scale) in enumerate(shapes)]
    data = pack(torch.cat(parts), bits)
    for part, rounded in zip(parts, unpack(data).vector.split([size for size, _ in shapes]), strict=True):
        # The eight numbers around a boundary may share a scale.
        part, rounded = part[7:-7], rounded[7:-7]
        assert (rounded - part).square().sum() <= bound * part.square().sum()
    assert len(data) < sum(size for size, _ in shapes) * bits / 8 + 120


def test_an_outlier_spoils_only_its_neighbours():
    vector = normal(4096)
    vector[0] = 1e6
    assert relative_error(quantise(vector, 4)[8:], vector[8:]) < 0.013


def sealed(bits, size, segments, levels):
    body = (
        b"ARCQ\x01" + struct.pack(f"<BIIH{len(segments)}H", bits, size, len(segments), 0, *segments) + levels
    )
    return body + struct.pack("<I", zlib.crc32(body))


def test_version_1_has_the_documented_layout():
    half = 0x3F000000 >> 18
    data = sealed(2, 4, [half << 3 | 7], bytes([0b11_10_01_00]))
    assert unpack(data).vector.tolist() == [-1.5, -0.5, 0.5, 1.5]
    assert pack(torch.tensor([-1.5, -0.5, 0.5, 1.5]), 2) == data


def test_every_truncation_and_every_changed_byte_is_noticed():
    data = pack(normal(40), 3, note=b"seed")
    for place in range(len(data)):
        with pytest.raises(ValueError, match="truncated"):
            unpack(data[:place])
        with pytest.raises(ValueError, match="packed vector"):
            unpack(data[:place] + bytes([data[place] ^ 16]) + data[place + 1 :])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PK\x03\x04" + bytes(40), "not a packed vector"),
        (b"ARCQ\x02" + bytes(40), "version 2"),
        (sealed(1, 8, [0], b"\0") + b"\n", "too long"),
        (sealed(0, 8, [0], b""), "0 bits"),
        (sealed(1, 16, [0], b"\0\0"), "don't cover"),
    ],
)
def test_foreign_files_are_named(data, message):
    with pytest.raises(ValueError, match=message):
        unpack(data)


@pytest.mark.parametrize(
    ("values", "bits", "note", "message"),
    [
        ([1.0], 0, b"", "bits.*got 0"),
        ([1.0], 17, b"", "bits.*got 17"),
        ([], 4, b"", "not empty"),
        ([1.0, math.nan], 4, b"", "nan at index 1"),
        pytest.param([1.0], 4, bytes(70_000), "note.*got 70000", id="long note"),
    ],
)
def test_bad_input_is_refused(values, bits, note, message):
    with pytest.raises(ValueError, match=message):
        pack(torch.tensor(values), bits, note=note)
