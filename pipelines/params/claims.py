from typing import Annotated

from pydantic import Field

from pipelines.params.section import Count, Positive, Section, Seed, TaskId

Number = Annotated[float, Field(strict=True)]
Share = Annotated[Number, Field(ge=0, le=1)]
Factor = Annotated[Number, Field(ge=1)]


class Claim(Section):
    published: dict[str, int | float]


class SolveRates(Section):
    train: Share
    eval: Share
    train_by_step: dict[int, Share]
    eval_by_step: dict[int, Share] = Field(default_factory=dict)
    eval_by_attempts: dict[int, Share] = Field(default_factory=dict)


class B1(Section):
    published: SolveRates


class S1(Claim):
    tasks: Count


class S2(Claim):
    seeds: Count


class Q1(Claim):
    bits: Count
    tolerance: Positive


class E1(Claim):
    factor: Factor


class A1(Claim):
    task: TaskId
    gap: Positive


class A2(Claim):
    step: Count
    fall: Share


class A4(Claim):
    stuck_rate: Share
    share: Share


class Above(Claim):
    """Reproduced if the whole interval is above a value."""

    above: Number


class D2(Above):
    bar: Share
    first: Count
    few: Count
    many: Count


class L1(Claim):
    parameters: Count


class L2(Claim):
    times_chance: Positive


class L3(Claim):
    percentile: Annotated[Number, Field(gt=0, lt=100)]
    shared_part: Share


class L4(Claim):
    at_most: Annotated[int, Field(strict=True, ge=0)]


class T1(Above):
    start: str
    split: str
    tasks: Count


class ClaimsParams(Section):
    caveat: str | None
    confidence: Annotated[Number, Field(gt=0, lt=1)]
    resamples: Count
    seed: Seed
    competing_factor: Factor
    B1: B1
    S1: S1
    S2: S2
    Q1: Q1
    E1: E1
    E2: Claim
    A1: A1
    A2: A2
    A3: Above
    A4: A4
    D1: Above
    D2: D2
    C1: Above
    C2: Above
    C3: Above
    L1: L1
    L2: L2
    L3: L3
    L4: L4
    R1: Above
    T1: T1
