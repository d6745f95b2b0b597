"""Where each parameter lies in the one flat vector."""

import math
from functools import cached_property
from itertools import accumulate

from compressarc.architecture import LATENT_CHANNELS, PUBLISHED, TENSORS, Architecture, Stage, channels, twin
from compressarc.puzzle import Puzzle

DECODER = PUBLISHED.decoder
DECODER_SIZE = sum(map(math.prod, DECODER.values()))
"""Of the published architecture."""


class Layout:
    """A puzzle's parameters in order: the decoder, which is laid out alike for all, then the latents.

    An input layer and then the gates, if the puzzle has any, come last.
    """

    def __init__(self, puzzle: Puzzle, architecture: Architecture = PUBLISHED) -> None:
        self.architecture = architecture
        self.latents = {s: (*(puzzle.lengths[axis] for axis in s), LATENT_CHANNELS) for s in TENSORS}
        self.shapes = architecture.decoder | {
            f"latent.{s}.{role}": (LATENT_CHANNELS,) if role == "capacity" else shape
            for s, shape in self.latents.items()
            for role in ("mean", "offset", "capacity")
        }
        weights = {s: {"weight": (planes.shape[1], channels(s))} for s, planes in puzzle.planes.items()}
        self.input_layer = (Stage("input", "read_planes", weights),) if weights else ()
        self.shapes |= {f"input.{s}.weight": roles["weight"] for s, roles in weights.items()}
        self.shapes |= {"input.gates": (puzzle.gates,)} if puzzle.gates else {}
        self.sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.size = sum(self.sizes)
        self.noise_sizes = [math.prod(shape) for shape in self.latents.values()]
        self.noise_size = sum(self.noise_sizes)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """All that lies between the decoded latents and the heads, in order. Each back end reads this."""
        stages = list(self.input_layer)
        for layer, steps in enumerate(self.architecture.stages):
            read = self.architecture.read_after(layer)
            # A step of a user's may be called `norm` too.
            stages += [*steps, Stage(f"layer{layer}.end.norm", "norm", {s: {} for s in read})]
        return tuple(stages)

    @cached_property
    def starts(self) -> dict[str, int]:
        return dict(zip(self.shapes, accumulate(self.sizes, initial=0), strict=False))

    @cached_property
    def groups(self) -> dict[str, dict[str, dict[str, str]]]:
        """Parameter names by group (`latent`, `decode`, `layer0.shift`...), tensor and role."""
        groups = {
            "decode": {s: {r: f"decode.{twin(s)}.{r}" for r in ("weight", "bias")} for s in TENSORS},
            "latent": {s: {r: f"latent.{s}.{r}" for r in ("mean", "offset", "capacity")} for s in TENSORS},
        }
        for stage in self.stages:
            groups[stage.name] = {
                s: {role: f"{stage.name}.{twin(s)}.{role}" for role in roles}
                for s, roles in stage.weights.items()
            }
        return groups

    def positions(self, tensor: str) -> int:
        return math.prod(self.latents[tensor][:-1])
