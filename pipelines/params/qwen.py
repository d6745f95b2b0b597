from dataclasses import asdict, replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pipelines.params.section import Count, Section, Seed, Several
from qwen_adapter.settings import Loss, PretrainingSettings, Settings, Shape

Split = Literal["arc1/train", "arc1/eval", "arc2/train", "arc2/eval"]


class Sample(Section):
    split: Split
    max_side: Count
    tasks: Count


class Corpus(Section):
    splits: Several[Split]
    max_side: Count


class TaskParams(Section):
    seed: Seed
    held_out: Sample
    development: Sample
    pretraining: Corpus


class QwenParams(Section):
    """One section for three stages, since they share their tasks and settings."""

    tasks: TaskParams
    start: Annotated[str, Field(min_length=1)] | None
    shape: Shape
    pretraining: PretrainingSettings
    adaptation: Settings
    search: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    losses: Several[Loss]
    parts: Several[Annotated[str, Field(pattern=r"^[\w-]+$")]]

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        for name in self.search:
            try:
                if name in ("copy", "unadapted"):
                    raise ValueError("that is a baseline's name")
                for key in self.search[name].keys() - asdict(self.adaptation).keys():
                    raise ValueError(f"{key} is no setting")
                self.searched(name)
            except ValueError as error:
                raise ValueError(f"search.{name}: {error}") from None
        if not {"cross_entropy", "wrong_token"} <= set(self.losses):
            raise ValueError("losses must include cross_entropy and wrong_token, which the claim compares")
        if len(self.parts) > self.tasks.held_out.tasks:
            raise ValueError(f"there are {len(self.parts)} parts for {self.tasks.held_out.tasks} tasks")
        return self

    def searched(self, name: str) -> Settings:
        return replace(self.adaptation, **self.search[name])
