"""What a step in PyTorch costs between the kernels: `python benchmarks/own_step.py`."""

from collections.abc import Callable
from statistics import median
from time import process_time

import torch

import arc_tasks
from compressarc import Settings, Training, layer_step
from compressarc.architecture import OwnStep
from compressarc.canvas import Canvas
from compressarc.multitensor import Multitensor, Weights

STEPS = {"0d3d703e": 40, "0962bcdd": 12, "272f95fa": 5}
ROUNDS = 5


def _relu(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    return {s: x[s].addmm((x[s] @ w["in"]).relu(), w["out"]) for s, w in weights.items()}


def relu_on(is_chosen: Callable[[str], bool]) -> OwnStep:
    return layer_step(lambda s, k: {"in": (k, 16), "out": (16, k)} if is_chosen(s) else None)(_relu)


relu_on_one = relu_on(lambda tensor: tensor == "echw")
relu_without_directions = relu_on(lambda tensor: "d" not in tensor)
relu_on_all = relu_on(lambda tensor: True)


def seconds(training: Training, steps: int) -> float:
    start = process_time()
    training.advance(training.updates + steps)
    return process_time() - start


def main() -> None:
    torch.set_num_threads(1)
    names = ("relu_on_one", "relu_without_directions", "relu_on_all")
    published = Settings().layer_steps
    variants = {name: (*published, f"{__file__}:{name}") for name in names}
    for id, steps in STEPS.items():
        plain, *others = (
            Training(arc_tasks.load(id), Settings(layer_steps=each))
            for each in (published, *variants.values())
        )
        for name, other in zip(variants, others, strict=True):
            _, *shares = (seconds(plain, steps) / seconds(other, steps) for _ in range(ROUNDS + 1))
            print(f"{id}, {name}: {median(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})")


if __name__ == "__main__":
    main()
