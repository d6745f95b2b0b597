"""Evolution strategies with mirrored pairs and centred ranks (Salimans and others, 2017)."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import torch
from jaxtyping import Float
from torch import Tensor

from arc_optim.seeds import generator
from arc_optim.settings import as_whole, check_count, check_positive
from arc_optim.vectors import Numbers, as_floats, as_vector, widened

_MOMENTS = ("exp_avg", "exp_avg_sq")


@dataclass(frozen=True, kw_only=True)
class EvolutionSettings:
    """`population` counts a generation's forward passes; `noise` is each number's standard deviation."""

    population: int = 16
    noise: float = 0.01
    learning_rate: float = 0.01
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("population", self.population, 2)
        if self.population % 2:
            raise ValueError(f"population must be even, to form mirrored pairs, got {self.population}")
        check_positive("noise", self.noise)
        check_positive("learning_rate", self.learning_rate)
        as_whole("seed", self.seed)

    @property
    def pairs(self) -> int:
        return self.population // 2


@dataclass(frozen=True, eq=False)
class Candidate:
    """A vector to evaluate. `member` is its place in the population, and so among the losses.

    `draw` numbers the pairs of the whole run. A stochastic objective seeds itself from it, so that a pair's
    two losses differ only by the perturbation.
    """

    vector: Float[Tensor, " size"]
    generation: int
    pair: int
    member: int
    draw: int


def centred_ranks(losses: Numbers) -> Float[Tensor, " population"]:
    """Ranks spread over [-0.5, 0.5], so that one wild loss can't dominate the estimate.

    Ties share their mean rank, and losses that aren't finite tie for the worst.

    >>> centred_ranks(torch.tensor([3.0, math.nan, 1.0, 1.0, 7.0])).tolist()
    [0.0, 0.5, -0.375, -0.375, 0.25]
    """
    losses = as_vector("losses", losses, torch.float64)
    losses = torch.where(losses.isfinite(), losses, math.inf)
    ordered = losses.sort().values
    below = torch.searchsorted(ordered, losses)
    above = len(losses) - torch.searchsorted(ordered, losses, right=True)
    return (below - above).to(losses.dtype) / (2 * max(len(losses) - 1, 1))


def candidates(
    centre: Float[Tensor, " size"], settings: EvolutionSettings, generation: int, pairs: range
) -> Iterator[Candidate]:
    for pair in pairs:
        move = _direction(centre, settings, generation, pair).mul_(settings.noise)
        draw = generation * settings.pairs + pair
        yield Candidate(centre + move, generation, pair, 2 * pair, draw)
        yield Candidate(centre - move, generation, pair, 2 * pair + 1, draw)


def estimate_gradient(
    centre: Float[Tensor, " size"], settings: EvolutionSettings, generation: int, losses: Tensor
) -> Float[Tensor, " size"]:
    """Directions are drawn again from their seeds, so memory doesn't grow with the population."""
    if losses.shape != (settings.population,):
        raise ValueError(f"expected {settings.population} losses, got shape {tuple(losses.shape)}")
    ranks = centred_ranks(losses)
    gradient = torch.zeros_like(centre)
    for pair, weight in enumerate((ranks[0::2] - ranks[1::2]).tolist()):
        gradient.add_(_direction(centre, settings, generation, pair), alpha=weight)
    return gradient.div_(settings.population * settings.noise)


def _direction(centre: Tensor, settings: EvolutionSettings, generation: int, pair: int) -> Tensor:
    random = generator(settings.seed, f"perturbation {pair}", generation, device=centre.device)
    return torch.empty_like(centre).normal_(generator=random)


class Evolution:
    """Minimises a function of a flat vector from its values alone, with Adam on the estimated gradient.

    The centre and Adam's state are in float32 at least. Candidates have the type of `start`, or torch's
    default if it has only whole numbers.

    >>> search = Evolution(torch.ones(5), EvolutionSettings(noise=0.1, learning_rate=0.05))
    >>> for _ in range(100):
    ...     search.tell([candidate.vector.square().sum() for candidate in search.ask()])
    >>> bool(search.centre.norm() < 0.1), search.forward_passes
    (True, 1600)
    """

    def __init__(self, start: Numbers, settings: EvolutionSettings) -> None:
        start = as_floats("start", start)
        if not start.isfinite().all():
            raise ValueError("start must be finite")
        self.settings = settings
        self.centre = widened(start.detach()).clone()
        self._dtype = start.dtype
        self.generation = 0
        self._adam = torch.optim.Adam([self.centre], lr=settings.learning_rate)

    @property
    def forward_passes(self) -> int:
        return self.generation * self.settings.population

    def ask(self) -> Iterator[Candidate]:
        """This generation's candidates, made one at a time. Asking again gives the same ones."""
        drawn = candidates(self.centre.clone(), self.settings, self.generation, range(self.settings.pairs))
        if self._dtype == self.centre.dtype:
            return drawn
        return (replace(candidate, vector=candidate.vector.to(self._dtype)) for candidate in drawn)

    def tell(self, losses: Numbers) -> None:
        """Take one step, given a loss for each candidate in the order of `ask`."""
        with torch.no_grad():
            values = as_floats("losses", losses, torch.float64).cpu().double()
        if values.shape[1:] == (1,):
            values = values[:, 0]
        self.centre.grad = estimate_gradient(self.centre, self.settings, self.generation, values)
        self._adam.step()
        self.centre.grad = None
        self.generation += 1

    def state_dict(self) -> dict[str, Tensor]:
        """A copy of all that changes during a run, as plain tensors."""
        moments = self._adam.state[self.centre]
        state = {name: moments.get(name, torch.zeros_like(self.centre)).clone() for name in _MOMENTS}
        return {"centre": self.centre.clone(), "generation": torch.tensor(self.generation), **state}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Continue the run that gave `state`; with the same settings, it goes on bit for bit."""
        for name in ("centre", *_MOMENTS):
            if state[name].shape != self.centre.shape:
                shape = tuple(state[name].shape)
                raise ValueError(f"{name} must hold {len(self.centre)} numbers, got shape {shape}")
        self.generation = int(state["generation"])
        self.centre.copy_(state["centre"])
        moments = {name: state[name].clone() for name in _MOMENTS}
        self._adam.load_state_dict(
            self._adam.state_dict() | {"state": {0: {"step": self.generation, **moments}}}
        )
