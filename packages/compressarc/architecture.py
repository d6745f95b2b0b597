"""The network's depth and the steps of its layers, and the decoder's parameters that follow from them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from arc_tasks import code

AXES = "ecdhw"
"""Examples, colours, directions, rows and columns. A tensor is named by the axes that it has."""

SPACELESS = ("c", "ec", "d", "ed", "cd", "ecd")
TENSORS = (*SPACELESS, *(f"e{axes}{space}" for space in ("h", "w", "hw") for axes in ("", "c", "d", "cd")))
READ_BY_HEADS = ("eh", "ew", "echw")
LAYERS = 4
LAYER_STEPS = ("share_up", "softmax", "cummax", "shift", "direction_share", "nonlinear", "share_down")
LATENT_CHANNELS = 4

Shape = tuple[int, ...]
Shapes = Callable[[str, int], Mapping[str, Shape] | None]
"""From a tensor's name and channels to a step's parameters for it, by role. None leaves the tensor alone."""


def channels(tensor: str) -> int:
    return 8 if "d" in tensor else 16


def twin(tensor: str) -> str:
    """The tensor whose decoder weights this one uses: columns are treated as rows are."""
    return tensor if "h" in tensor else tensor.replace("w", "h")


OWNERS = tuple(dict.fromkeys(map(twin, TENSORS)))


def matrices(step: str, tensor: str, k: int) -> dict[str, Shape] | None:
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
    return None


@dataclass(frozen=True)
class OwnStep:
    function: Callable[..., Any]
    shapes: Shapes


def layer_step(shapes: Shapes) -> Callable[[Callable[..., Any]], OwnStep]:
    """Makes `function(x, weights, canvas)` a step that `Settings.layer_steps` can name.

    `x` has each tensor as (positions, channels), and the function returns those that it updates.
    """
    return partial(OwnStep, shapes=shapes)


@cache
def own_step(reference: str) -> OwnStep:
    if ":" not in reference:
        known = ", ".join(LAYER_STEPS)
        raise ValueError(f"layer_steps has {reference!r}, which is neither FILE.py:NAME nor one of {known}")
    if not isinstance(step := code.load(reference), OwnStep):
        raise ValueError(f"{reference} is no step of a layer: decorate it with @compressarc.layer_step(...)")
    return step


def step_of(stage: str) -> str:
    """From a stage's name, such as `layer0.softmax#2`."""
    return stage.rpartition(".")[2].partition("#")[0]


@dataclass(frozen=True)
class Stage:
    """One step in one layer."""

    name: str
    """Such as `layer0.softmax`, or `layer0.softmax#2` for that layer's second."""
    step: str
    weights: Mapping[str, Mapping[str, Shape]]
    """By tensor and role."""

    @property
    def updates(self) -> list[str]:
        """The tensors that it writes. A sharing step only reads those that have no way out."""
        shares = self.step in ("share_up", "share_down")
        return [s for s, roles in self.weights.items() if "out" in roles or not shares]


@dataclass(frozen=True)
class Architecture:
    layers: int = LAYERS
    steps: tuple[str, ...] = LAYER_STEPS

    @cached_property
    def stages(self) -> tuple[tuple[Stage, ...], ...]:
        """By layer."""
        return tuple(map(self._layer, range(self.layers)))

    @cached_property
    def decoder(self) -> dict[str, Shape]:
        shapes: dict[str, Shape] = {}
        for s in OWNERS:
            shapes |= {
                f"decode.{s}.weight": (LATENT_CHANNELS, channels(s)),
                f"decode.{s}.bias": (channels(s),),
            }
        for stage in (stage for layer in self.stages for stage in layer):
            for s in OWNERS:
                shapes |= {f"{stage.name}.{s}.{r}": shape for r, shape in stage.weights.get(s, {}).items()}
        for head in ("head", "size_head"):
            shapes |= {f"{head}.weight": (16, 2), f"{head}.bias": (2,)}
        return shapes

    def read_after(self, layer: int) -> tuple[str, ...]:
        """The tensors that the next layer or the heads take."""
        return READ_BY_HEADS if layer == self.layers - 1 else TENSORS

    def _layer(self, layer: int) -> tuple[Stage, ...]:
        stages, seen = [], Counter[str]()
        for place, step in enumerate(self.steps):
            shapes = partial(matrices, step) if step in LAYER_STEPS else own_step(step).shapes
            weights = {s: roles for s in TENSORS if (roles := shapes(twin(s), channels(s))) is not None}
            # Where it is known what the heads can't see, the last layer leaves that out.
            is_known = self.steps == LAYER_STEPS or self.steps[place:] == ("share_down",)
            if layer == self.layers - 1 and is_known:
                kept = {s: {r: w[r] for r in w if _reaches_heads(step, s, r)} for s, w in weights.items()}
                weights = {s: roles for s, roles in kept.items() if roles}
            seen[name := step.rpartition(":")[2]] += 1
            stages.append(Stage(f"layer{layer}.{name}" + f"#{seen[name]}" * (seen[name] > 1), step, weights))
        return tuple(stages)


def _reaches_heads(step: str, tensor: str, role: str) -> bool:
    if tensor in SPACELESS:
        return (step, role) == ("share_up", "in")
    return (step, role) != ("share_down", "out") or tensor in READ_BY_HEADS


PUBLISHED = Architecture()
