"""A `SubspaceModel` as bytes: its seed, its rounded coordinates, and what else training has changed."""

import io
import struct
import zlib
from typing import Any

import torch
from torch import nn

from arc_optim.packing import pack, unpack
from arc_optim.subspace import SubspaceModel

_MAGIC = b"ARCM\x01"  # with the format's version
_HEADER = struct.Struct("<5sIII")  # magic, bytes of the coordinates, bytes of the buffers, their CRC-32


def pack_model(model: SubspaceModel, bits: int) -> bytes:
    """The coordinates are rounded to `bits`. Buffers, such as batch norm's statistics, are kept exactly.

    >>> network = nn.Linear(20, 5)
    >>> unpack_model(pack_model(SubspaceModel(network, 8, seed=3), 6), network).projection.seed
    3
    """
    if not isinstance(model, SubspaceModel):
        raise ValueError(f"model must be a SubspaceModel, got a {type(model).__name__}")
    coordinates = pack(model.coordinates, bits, note=f"{model.projection.seed} {model.size}".encode())
    compressed = b""
    if buffers := _buffers(model.model):
        torch.save(buffers, file := io.BytesIO())
        compressed = zlib.compress(file.getvalue())
    header = _HEADER.pack(_MAGIC, len(coordinates), len(compressed), zlib.crc32(compressed))
    return header + coordinates + compressed


def unpack_model(data: bytes, start: nn.Module) -> SubspaceModel:
    """The model that was packed, given the network that it was made from, with the same initial weights."""
    if not isinstance(data, bytes | bytearray) or len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise ValueError(f"not a packed model: its bytes must start with {_MAGIC!r}")
    _, first, second, checksum = _HEADER.unpack_from(data)
    if len(data) != (expected := _HEADER.size + first + second):
        raise ValueError(f"packed model has {len(data)} bytes, and its header says {expected}")
    coordinates, _, note = unpack(data[_HEADER.size :][:first])
    if zlib.crc32(compressed := data[_HEADER.size + first :]) != checksum:
        raise ValueError("packed model is damaged: the checksum of its buffers doesn't match")
    buffers = torch.load(io.BytesIO(zlib.decompress(compressed)), "cpu", weights_only=True) if second else {}
    seed, size = map(int, note.split())
    model = SubspaceModel(start, len(coordinates), seed=seed)
    if model.size != size:
        raise ValueError(f"the packed model has {size} trainable numbers, and this network {model.size}")
    if odd := buffers.keys() ^ _buffers(model.model).keys():
        raise ValueError(f"only one of the packed model and this network has the buffer {min(odd)}")
    model.model.load_state_dict(buffers, strict=False)
    model.coordinates.detach().copy_(coordinates)
    return model


def _buffers(network: nn.Module) -> dict[str, Any]:
    """All of its state but its parameters."""
    parameters = dict(network.named_parameters(remove_duplicate=False))
    return {name: value for name, value in network.state_dict().items() if name not in parameters}
