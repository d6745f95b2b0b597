"""The 18 tensors of the model's state, and where each parameter lies in the one flat vector."""

import math
from functools import cached_property
from itertools import accumulate

from compressarc.puzzle import Puzzle

AXES = "ecdhw"
"""Examples, colours, directions, rows and columns. A tensor is named by the axes that it has."""

SPACELESS = ("c", "ec", "d", "ed", "cd", "ecd")
TENSORS = (*SPACELESS, *(f"e{axes}{space}" for space in ("h", "w", "hw") for axes in ("", "c", "d", "cd")))
READ_BY_HEADS = ("eh", "ew", "echw")
LAYERS = 4
LATENT_CHANNELS = 4

Shape = tuple[int, ...]


def channels(tensor: str) -> int:
    return 8 if "d" in tensor else 16


def twin(tensor: str) -> str:
    """The tensor whose decoder weights this one uses: columns are treated as rows are."""
    return tensor if "h" in tensor else tensor.replace("w", "h")


def _matrices(step: str, tensor: str) -> dict[str, Shape]:
    k = channels(tensor)
    match step:
        case "share_up" | "nonlinear":
            return {"in": (k, 16), "out": (16, k)}
        case "softmax":
            return {"in": (k, 2), "out": (2 * (2 ** len(tensor.lstrip("e")) - 1), k)}
        case "cummax" | "shift" if tensor.endswith("dhw"):
            return {"in": (k, 4), "out": (4, k)}
        case "direction_share" if "d" in tensor:
            return {"weight": (10 if ("h" in tensor) == ("w" in tensor) else 18, k, k)}
        case "share_down":
            return {"in": (k, 8), "out": (8, k)}
    return {}


def _reaches_heads(layer: int, step: str, tensor: str, role: str) -> bool:
    if layer < LAYERS - 1:
        return True
    if tensor in SPACELESS:
        return (step, role) == ("share_up", "in")
    return (step, role) != ("share_down", "out") or tensor in READ_BY_HEADS


LAYER_STEPS = ("share_up", "softmax", "cummax", "shift", "direction_share", "nonlinear", "share_down")
_USERS = {twin(tensor): [s for s in TENSORS if twin(s) == twin(tensor)] for tensor in TENSORS}

DECODER: dict[str, Shape] = {
    **{
        f"decode.{tensor}.{role}": shape
        for tensor in _USERS
        for role, shape in (("weight", (LATENT_CHANNELS, channels(tensor))), ("bias", (channels(tensor),)))
    },
    **{
        f"layer{layer}.{step}.{tensor}.{role}": shape
        for layer in range(LAYERS)
        for step in LAYER_STEPS
        for tensor in _USERS
        for role, shape in _matrices(step, tensor).items()
        if _reaches_heads(layer, step, tensor, role)
    },
    "head.weight": (16, 2),
    "head.bias": (2,),
    "size_head.weight": (16, 2),
    "size_head.bias": (2,),
}
DECODER_SIZE = sum(map(math.prod, DECODER.values()))


class Layout:
    """A puzzle's parameters in order: the decoder, which is laid out alike for all, then the latents."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.latents = {s: (*(puzzle.lengths[axis] for axis in s), LATENT_CHANNELS) for s in TENSORS}
        self.shapes = DECODER | {
            f"latent.{s}.{role}": (LATENT_CHANNELS,) if role == "capacity" else shape
            for s, shape in self.latents.items()
            for role in ("mean", "offset", "capacity")
        }
        self.sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.size = sum(self.sizes)
        self.noise_sizes = [math.prod(shape) for shape in self.latents.values()]
        self.noise_size = sum(self.noise_sizes)

    @cached_property
    def starts(self) -> dict[str, int]:
        return dict(zip(self.shapes, accumulate(self.sizes, initial=0), strict=False))

    @cached_property
    def groups(self) -> dict[str, dict[str, dict[str, str]]]:
        """Parameter names by group (`latent`, `decode`, `layer0.shift`...), tensor and role."""
        groups: dict[str, dict[str, dict[str, str]]] = {}
        for name in self.shapes:
            if name.count(".") > 1:
                group, owner, role = name.rsplit(".", 2)
                users = [owner] if group == "latent" else _USERS[owner]
                for s in users:
                    groups.setdefault(group, {}).setdefault(s, {})[role] = name
        return groups
