"""Adam and Muon as kernels, and with them a whole training step as one program."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import triton.language as tl
from torch import Tensor
from triton import cdiv

from arc_optim.streams import wait
from compressarc import muon
from compressarc.gpu.launching import Kernel, Launch, Pointer, Program
from compressarc.gpu.network import TritonNetwork
from compressarc.gpu.tiles import LANES, dot, overwrite, read
from compressarc.model import Model
from compressarc.outputs import output_weights
from compressarc.recorder import BATCH, observed_places
from compressarc.stepper import Stepped, Stepper

_NUMBERS = tl.constexpr(2048)
_BATCH = tl.constexpr(BATCH)
_WIDEST = tl.constexpr(32)
_A, _B, _C = map(tl.constexpr, muon.QUINTIC)
_ITERATIONS = tl.constexpr(muon.ITERATIONS)


@Kernel
def next_controls(schedule: Pointer, step: Pointer, controls: Pointer) -> None:
    """What changes from step to step: the rate, Adam's two corrections, and the step's row in its batch."""
    row, at = (tl.load(controls + 3).to(tl.int32) + 1) % _BATCH, tl.arange(0, 4)
    tl.store(step, tl.load(schedule + 4 * row + 3))
    overwrite(controls, at, tl.where(at < 3, tl.load(schedule + 4 * row + at), row.to(tl.float32)), at < 4)


@Kernel
def adam(
    theta: Pointer,
    d_theta: Pointer,
    means: Pointer,
    squares: Pointer,
    moves: Pointer,
    controls: Pointer,
    size: int,
    mean_share: float,
    square_share: float,
) -> None:
    at = tl.program_id(0) * _NUMBERS + tl.arange(0, _NUMBERS)
    live = at < size
    gradient, mean, square = read(d_theta, at, live), read(means, at, live), read(squares, at, live)
    mean += mean_share * (gradient - mean)
    square += square_share * (gradient * gradient - square)
    change = (
        tl.load(controls) / tl.load(controls + 1) * mean / (tl.sqrt_rn(square / tl.load(controls + 2)) + 1e-8)
    )
    overwrite(means, at, mean, live)
    overwrite(squares, at, square, live)
    overwrite(theta, at, read(theta, at, live) - change, read(moves, at, live) != 0)


@Kernel
def orthogonal_step(
    theta: Pointer, means: Pointer, places: Pointer, sizes: Pointer, controls: Pointer
) -> None:
    """`muon.orthogonalised`, for one matrix. The zeros around a smaller one stay zero."""
    entries = tl.arange(0, LANES)[:, None] * _WIDEST + tl.arange(0, _WIDEST)[None, :]
    at = tl.load(places + tl.program_id(0) * LANES * _WIDEST + entries)
    x = read(means, at, at >= 0)
    x /= tl.sqrt_rn(tl.sum(x * x)) + 1e-12
    for _ in range(_ITERATIONS):
        gram = dot(x, tl.trans(x))
        x = x * _A + dot(gram * _B + dot(gram, gram) * _C, x)
    rate = tl.load(controls) * tl.load(sizes + tl.program_id(0))
    overwrite(theta, at, read(theta, at, at >= 0) - rate * x, at >= 0)


@Kernel
def keep_for_vote(values: Pointer, places: Pointer, controls: Pointer, kept: Pointer, size: int) -> None:
    at = tl.program_id(0) * _NUMBERS + tl.arange(0, _NUMBERS)
    found = read(values, read(places, at, at < size), at < size)
    tl.store(kept + tl.load(controls + 3).to(tl.int32) * size + at, found, at < size)


class TritonOptimizer(torch.optim.Optimizer):
    """`step` and `whole_steps` run the same kernels, so a run is the same however it is divided between them.

    Its state is Adam's. Lightning moves that between devices, so the kernels work on a copy that stays put.
    """

    def __init__(self, theta: Tensor, model: Model, network: TritonNetwork) -> None:
        super().__init__([theta], {"lr": model.settings.learning_rate})
        self._model, self._network, plan = model, network, network.plan
        self._moments = {name: torch.zeros_like(plan.theta) for name in ("exp_avg", "exp_avg_sq")}
        self._schedule, self._controls = plan.zeros(BATCH, 4), plan.zeros(4)
        self._loss_weights = output_weights(model.puzzle, model.settings.loss_weights).to(plan.device)
        begin, update = next_controls(1, self._schedule, plan.step, self._controls), self._update_launches()
        self._update = Program([begin, *update], plan.device)

        places = plan.put(observed_places(model.puzzle).numpy())
        self._kept, size = plan.zeros(BATCH, len(places)), len(places)
        keep = keep_for_vote(
            cdiv(size, _NUMBERS.value), network.results.values, places, self._controls, self._kept, size
        )
        chain = network.chain
        self.whole_step = Program([begin, *chain.forward, keep, *chain.backward, *update], plan.device)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        [group] = self.param_groups
        with self._loaded() as state:
            self._network.plan.d_theta.copy_(group["params"][0].grad)
            self._schedule_steps(state, [group["lr"]])
            self._update.launch_each()
        return loss

    def whole_steps(self, count: int) -> Tensor:
        """At most `BATCH`. Gives what `recorder.observation` would of each pass."""
        model, settings, plan = self._model, self._model.settings, self._network.plan
        with self._loaded() as state:
            self._network.results.upstream.copy_(self._loss_weights)
            steps = range(state["step"], state["step"] + count)
            self._schedule_steps(state, [settings.learning_rate * settings.rate_share(n) for n in steps])
            for step in steps:
                model.noise(plan.theta, seed=settings.seed, step=step, out=plan.noise)
                self.whole_step.run()
        wait(plan.device)
        return self._kept[:count].to("cpu", copy=True)

    @contextmanager
    def _loaded(self) -> Iterator[dict[str, Any]]:
        [theta], self._network.taped = self.param_groups[0]["params"], None
        state = self.state[theta]
        if not state:
            state |= {"step": 0} | {name: torch.zeros_like(theta) for name in self._moments}
        pairs = [
            (self._network.plan.theta, theta),
            *((own, state[name]) for name, own in self._moments.items()),
        ]
        with torch.no_grad():
            for own, given in pairs:
                own.copy_(given)
            yield state
            for own, given in pairs:
                given.copy_(own)

    def _schedule_steps(self, state: dict[str, Any], rates: Sequence[float]) -> None:
        """Tells the card about several steps at once, so that nothing is launched between their graphs."""
        betas = self._model.settings.betas
        rows = [
            (rate, *(1 - beta ** (done + 1) for beta in betas), done)
            for done, rate in enumerate(rates, state["step"])
        ]
        self._schedule[: len(rows)].copy_(torch.tensor(rows))
        self._controls.fill_(-1)
        state["step"] += len(rows)

    def _update_launches(self) -> list[Launch]:
        plan, settings = self._network.plan, self._model.settings
        size, (means, squares) = plan.layout.size, self._moments.values()
        moves, last = np.ones(size, int), []
        if settings.optimizer == "muon" and (stacks := [each.numpy() for each in muon.stacks(plan.layout)]):
            room = ((0, 0), (0, LANES.value), (0, _WIDEST.value))
            padded = [
                np.pad(each, room, constant_values=-1)[:, : LANES.value, : _WIDEST.value] for each in stacks
            ]
            sizes = np.concatenate([np.full(len(each), muon.SIZE * each.shape[2] ** 0.5) for each in stacks])
            places = np.concatenate(padded)
            moves[places[places >= 0]] = 0
            last.append(
                orthogonal_step(
                    len(places), plan.theta, means, plan.put(places), plan.put(sizes), self._controls
                )
            )
        shares = (1.0 - beta for beta in settings.betas)
        given = (plan.theta, plan.d_theta, means, squares, plan.put(moves), self._controls, size)
        return [adam(cdiv(size, _NUMBERS.value), *given, *shares), *last]


class TritonStepper(Stepper):
    """Makes several steps before it waits for the card. They are too quick for a time limit to matter."""

    def __init__(self, run: Stepped) -> None:
        super().__init__(run)
        module = run.module
        network = module.model.network(torch.empty(0, dtype=torch.float32, device=run.device))
        assert isinstance(network, TritonNetwork)
        self._optimizer = TritonOptimizer(module.weights.coordinates, module.model, network)
        run.optimizer = module.kept_optimizer = self._optimizer

    def step(self, most: int) -> None:
        count = self.run.module.before_steps(min(most, BATCH))
        self.run.vote.recorder.observe_many(self._optimizer.whole_steps(count))
        self.run.module.updates += count
