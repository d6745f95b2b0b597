"""Checks CompressARC against a file of reference outputs, which the authors' program computed in float64."""

import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import arc_tasks
from compressarc import DECODER_SIZE, Backend, Model
from compressarc.architecture import LAYERS, SPACELESS, TENSORS
from compressarc.builds import default_device
from compressarc.history import Guess
from compressarc.recorder import Recorder
from compressarc.weights import make_optimizer

BOUNDS = {
    torch.float64: {"losses": 1e-9, "outputs": 1e-9, "stages": 1e-9, "gradients": 1e-7, "trajectory": 1e-6},
    torch.float32: {"losses": 2e-5, "outputs": 3e-5, "stages": 3e-4, "gradients": 5e-3, "trajectory": 2e-5},
}
_GUESSES: tuple[Guess, ...] = ("sample", "average")
_RECONSTRUCTION_STEPS = ("0", "50", "200")
_TRAJECTORY_STEPS = 4


class Check(NamedTuple):
    """One figure's error. A count or a grid must be exact: its error is 0 or infinite, and its bound 0."""

    name: str
    error: float
    bound: float

    @property
    def passed(self) -> bool:
        return self.error <= self.bound


def checks(document: Mapping[str, Any], *, backend: Backend, dtype: torch.dtype) -> list[Check]:
    """A check for each figure in the file. One that it lacks is a KeyError or a ValueError."""
    return list(_Case(document, backend, dtype).checks())


class _Case:
    def __init__(self, document: Mapping[str, Any], backend: Backend, dtype: torch.dtype) -> None:
        given = document["task"]
        task = (
            arc_tasks.load(f"arc1/train/{given}")
            if isinstance(given, str)
            else arc_tasks.Task.from_json("task", given)
        )
        self.document, self.dtype, self.bounds = document, dtype, BOUNDS[dtype]
        self.model, self.device = Model(task, backend=backend), default_device(backend)

    def checks(self) -> Iterator[Check]:
        document, model = self.document, self.model
        sizes = {axis: model.puzzle.lengths[axis] for axis in "echw"}
        _require("sizes", sizes, document["sizes"])
        yield _exact("sizes", sizes, document["sizes"])
        yield _exact("parameters", model.layout.size, document["parameters"])
        yield _exact("decoder_parameters", DECODER_SIZE, document["decoder_parameters"])
        yield from self.forward()
        yield from self.backward()
        yield from self.trajectory()

    @torch.no_grad()
    def forward(self) -> Iterator[Check]:
        theta, noise = self.theta(), self.noise(0)
        stages: dict[str, Tensor] = {}
        output = self.model(
            theta, noise, 0, watch=lambda stage, x: stages.update({f"{stage}.{s}": x[s] for s in x})
        )
        for s, kl in zip(TENSORS, output.kl, strict=True):
            yield self.scalar("losses", f"kl.{s}", kl, self.document["kl"][s])
        for key, head in output.heads._asdict().items():
            yield self.fingerprint("outputs", key, head, self.document["outputs"][key])
        if "stages" in self.document:
            _require("stages", stages, self.document["stages"])
            for key, expected in self.document["stages"].items():
                unread = key.startswith(f"layer{LAYERS - 1}.") and key.rpartition(".")[2] in SPACELESS
                if not unread:
                    yield self.fingerprint("stages", key, stages.get(key), expected)
        _require("reconstruction", _RECONSTRUCTION_STEPS, self.document["reconstruction"])
        for step, expected in self.document["reconstruction"].items():
            value = self.model(theta, noise, int(step)).reconstruction
            yield self.scalar("losses", f"reconstruction.{step}", value, expected)

    def backward(self) -> Iterator[Check]:
        theta = self.theta().requires_grad_()
        loss = self.model(theta, self.noise(0), 50).loss
        yield self.scalar("losses", "loss_at_50", loss, self.document["loss_at_50"])
        gradients = self.model.views(torch.autograd.grad(loss, theta)[0])
        _require("gradients", gradients, self.document["gradients"])
        for name, expected in self.document["gradients"].items():
            yield self.fingerprint("gradients", f"grad.{name}", gradients.get(name), expected, floor=1.0)

    def trajectory(self) -> Iterator[Check]:
        steps = self.document["trajectory"]
        if len(steps) < _TRAJECTORY_STEPS:
            raise ValueError(f"trajectory has only {len(steps)} of its {_TRAJECTORY_STEPS} steps")
        for step, expected in enumerate(steps):
            _require(f"trajectory[{step}]", ["loss", *_GUESSES, *(f"{g}_score" for g in _GUESSES)], expected)
        # Adam's first update is the sign of the gradient, so in float32 the later steps can't be held to it.
        steps = steps[: None if self.dtype == torch.float64 else 1]
        theta = self.theta().requires_grad_()
        optimizer, recorder = make_optimizer([theta], self.model.settings), Recorder(self.model.puzzle)
        for step in range(len(steps)):
            output = self.model(theta, self.noise(step), step)
            recorder.observe(output)
            optimizer.zero_grad()
            output.loss.backward()
            optimizer.step()

        history = recorder.history
        yield _exact("trajectory.steps", len(history), len(steps))
        for step, expected in enumerate(steps[: len(history)]):
            yield self.scalar("trajectory", f"trajectory.{step}.loss", history.loss[step], expected["loss"])
            for kind, score in zip(_GUESSES, history.scores[step], strict=True):
                name = f"trajectory.{step}.{kind}"
                rows = [["".join(map(str, row)) for row in grid] for grid in history.guesses(kind)[step]]
                yield _exact(name, rows, expected[kind])
                yield self.scalar("trajectory", f"{name}_score", score, expected[f"{kind}_score"])

    def draw(self, name: str, shape: Sequence[int]) -> Tensor:
        stream = np.random.RandomState(zlib.crc32(f"{self.document['salt']}/{name}".encode()))
        return torch.from_numpy(stream.standard_normal(tuple(shape))).flatten()

    def theta(self) -> Tensor:
        def value(name: str, shape: tuple[int, ...]) -> Tensor:
            draw, role = self.draw(name, shape), name.rpartition(".")[2]
            if role == "capacity":
                return -0.4 + 0.1 * draw
            scales = {"mean": 0.01, "offset": 0.3, "bias": 0.01 if name == "head.bias" else 0.25}
            return scales[role] * draw if role in scales else draw / math.sqrt(shape[-2])

        return torch.cat([value(*item) for item in self.model.layout.shapes.items()]).to(
            self.device, self.dtype
        )

    def noise(self, step: int) -> Tensor:
        shapes = self.model.layout.latents.items()
        return torch.cat([self.draw(f"noise{step}.{s}", shape) for s, shape in shapes]).to(self.dtype)

    def scalar(self, kind: str, name: str, value: Tensor | np.floating, expected: float) -> Check:
        return Check(name, _relative(abs(value.item() - expected), abs(expected)), self.bounds[kind])

    def fingerprint(
        self, kind: str, key: str, tensor: Tensor | None, expected: Sequence[float], floor: float = 0.0
    ) -> Check:
        if tensor is None:
            return Check(key, math.inf, self.bounds[kind])
        values, (norm, projection) = tensor.double().flatten().cpu(), expected
        errors = torch.stack(
            [values.norm() - norm, values @ self.draw(f"probe.{key}", tensor.shape) - projection]
        )
        return Check(key, _relative(errors.abs().max().item(), max(norm, floor)), self.bounds[kind])


def _require(place: str, keys: Iterable[str], figures: Mapping[str, Any]) -> None:
    for key in keys:
        if key not in figures:
            raise KeyError(f"{place}.{key}")


def _relative(error: float, size: float) -> float:
    """Infinite, not NaN, where there is no answer, so that it is the worst error of its file."""
    if error == 0:
        return 0.0
    return error / size if size > 0 and math.isfinite(error / size) else math.inf


def _exact(name: str, value: object, expected: object) -> Check:
    return Check(name, 0.0 if value == expected else math.inf, 0.0)
