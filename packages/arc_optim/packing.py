"""A rounded vector as bytes: header, note, segments, levels, CRC-32. All is little-endian."""

import struct
import zlib
from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor

from arc_optim.quantisation import DOUBLING_BITS, SHORTEST, Codes, decode, encode
from arc_optim.vectors import Numbers, as_vector

_MAGIC = b"ARCQ"
_VERSION = 1
_HEADER = struct.Struct("<4sBBIIH")  # magic, version, bits, numbers, segments, bytes of note
_CHECKSUM = struct.Struct("<I")
_LONGEST_NOTE = 2**16 - 1


class Unpacked(NamedTuple):
    vector: Tensor
    bits: int
    note: bytes


def pack(vector: Numbers, bits: int, *, note: bytes = b"") -> bytes:
    """Round `vector` as `quantise` does, and store it with the caller's `note` (seeds, say).

    The size is 20 bytes, the note, 2 bytes for each segment, and `bits` bits for each number.

    >>> from arc_optim import quantise
    >>> data = pack(torch.linspace(-1, 1, 1000), 6, note=b"seed 3")
    >>> vector, bits, note = unpack(data)
    >>> torch.equal(vector, quantise(torch.linspace(-1, 1, 1000), 6)), bits, note
    (True, 6, b'seed 3')
    """
    vector, note = as_vector("vector", vector), _as_bytes("note", note)
    if len(note) > _LONGEST_NOTE:
        raise ValueError(f"note must be at most {_LONGEST_NOTE} bytes, got {len(note)}")
    codes = encode(vector, bits)
    header = _HEADER.pack(_MAGIC, _VERSION, bits, len(vector), len(codes.units), len(note))
    segments = codes.units << DOUBLING_BITS | codes.doublings
    body = header + note + _to_bytes(segments, 16) + _to_bytes(codes.levels, bits)
    return body + _CHECKSUM.pack(zlib.crc32(body))


def unpack(data: bytes) -> Unpacked:
    """Read what `pack` wrote: the rounded vector (float32, on the CPU), its bits and the note."""
    data = _as_bytes("data", data)
    if not _MAGIC.startswith(data[: len(_MAGIC)]):
        raise ValueError(f"not a packed vector: it starts with {data[: len(_MAGIC)]!r}, not {_MAGIC!r}")
    if len(data) < _HEADER.size:
        raise ValueError(f"packed vector is truncated: {len(data)} bytes don't hold its header")
    _, version, bits, size, count, note_size = _HEADER.unpack_from(data)
    if version != _VERSION:
        raise ValueError(f"packed vector has format version {version}; this release reads version {_VERSION}")
    note_end = _HEADER.size + note_size
    segments_end = note_end + 2 * count
    levels_end = segments_end + (size * bits + 7) // 8
    expected = levels_end + _CHECKSUM.size
    if len(data) != expected:
        fault = "truncated" if len(data) < expected else "too long"
        raise ValueError(f"packed vector is {fault}: it has {len(data)} bytes, its header says {expected}")
    if _CHECKSUM.unpack_from(data, levels_end)[0] != zlib.crc32(data[:levels_end]):
        raise ValueError("packed vector is damaged: its checksum doesn't match")
    if not (1 <= bits <= 16 and size and count):
        raise ValueError(f"packed vector is damaged: {size} numbers of {bits} bits in {count} segments")
    segments = _from_bytes(data[note_end:segments_end], 16, count)
    doublings = segments % 2**DOUBLING_BITS
    if (SHORTEST << doublings).sum() < size:
        raise ValueError(f"packed vector is damaged: its segments don't cover its {size} numbers")
    levels = _from_bytes(data[segments_end:levels_end], bits, size)
    vector = decode(Codes(bits, doublings, segments >> DOUBLING_BITS, levels))
    return Unpacked(vector, bits, data[_HEADER.size : note_end])


def _as_bytes(name: str, given: object) -> bytes:
    if not isinstance(given, bytes | bytearray | memoryview):
        raise ValueError(f"{name} must be bytes, got a {type(given).__name__}")
    return bytes(given)


def _to_bytes(numbers: Int[Tensor, " count"], bits: int) -> bytes:
    return bytes(_regroup(numbers.int(), bits, 8).tolist())


def _from_bytes(data: bytes, bits: int, count: int) -> Tensor:
    return _regroup(torch.frombuffer(bytearray(data), dtype=torch.uint8).int(), 8, bits)[:count]


def _regroup(numbers: Tensor, width: int, new_width: int) -> Tensor:
    """The same stream of bits, lowest first, cut into numbers of another width."""
    stream = (numbers[:, None] >> torch.arange(width, dtype=torch.int32)).bitwise_and_(1).flatten()
    rows = torch.nn.functional.pad(stream, (0, -len(stream) % new_width)).view(-1, new_width)
    return rows.bitwise_left_shift_(torch.arange(new_width, dtype=torch.int32)).sum(1, dtype=torch.int32)
