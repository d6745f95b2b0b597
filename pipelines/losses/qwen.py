"""The settings and tasks that the language models' stages share. No example is in two sets of tasks.

They are told apart by content: ids repeat between the public sets, and one task can have two ids.
"""

from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field

import arc_tasks
from arc_tasks import Example, InputError, Task, canonical
from arc_tasks.errors import located
from arc_tasks.settings import Count, CountOrZero
from pipelines.blocks import Block, Named, PartName, Several
from qwen_adapter.settings import Loss, PretrainingSettings, Settings, Shape

Split = Literal["arc1/train", "arc1/eval", "arc2/train", "arc2/eval"]
ModelName = Annotated[str, Field(min_length=1)]


class Sample(Block):
    split: Split
    max_side: Count
    tasks: Count


class Corpus(Block):
    splits: Several[Split]
    max_side: Count


class Drawn(Block):
    seed: CountOrZero
    held_out: Sample
    development: Sample


class TaskParams(Drawn):
    pretraining: Corpus


class Comparison(Block):
    """Of losses, under the settings that did best on the development tasks."""

    tasks: Drawn
    adaptation: Settings
    search: Named[str, dict[str, Any]]
    losses: Several[Loss]
    parts: Several[PartName]

    def model_post_init(self, _: object) -> None:
        for name in self.search:
            with located(f"search.{name}"):
                if name in ("copy", "unadapted"):
                    raise InputError("that is a baseline's name")
                self.searched(name)
        if not {"cross_entropy", "wrong_token"} <= set(self.losses):
            raise ValueError("losses must include cross_entropy and wrong_token")
        if len(self.parts) > self.tasks.held_out.tasks:
            raise ValueError(f"there are {len(self.parts)} parts for {self.tasks.held_out.tasks} tasks")

    def searched(self, name: str) -> Settings:
        return replace(self.adaptation, **self.search[name])


class Params(Comparison):
    tasks: TaskParams
    start: ModelName | None
    shape: Shape
    pretraining: PretrainingSettings


def draw_tasks(params: Drawn) -> tuple[list[Task], list[Task], set[Example]]:
    """The held-out tasks, the development tasks, and all their examples.

    A set has the first tasks of a seeded order that are small enough, and share no example with the other.
    """
    drawn, taken = [], set[Example]()
    for name, sample in (("held_out", params.held_out), ("development", params.development)):
        answers = arc_tasks.load_answers([sample.split])
        order = arc_tasks.sample(sample.split, len(answers), params.seed)
        small = (task for task in order if _with_answers(task, answers).longest_side <= sample.max_side)
        free = (task for task in small if taken.isdisjoint(_forms(_with_answers(task, answers))))
        drawn.append(chosen := list(islice(free, sample.tasks)))
        if len(chosen) < sample.tasks:
            cause = f"asks for {sample.tasks} tasks, but {len(chosen)} are eligible"
            raise InputError(f"params.yaml: tasks.{name}: {cause}")
        taken.update(*(_forms(_with_answers(task, answers)) for task in chosen))
    return drawn[0], drawn[1], taken


def pretraining_tasks(params: TaskParams) -> list[Task]:
    """Each once, with its test pairs among its demonstrations."""
    tasks, (*_, taken) = [], draw_tasks(params)
    for split in params.pretraining.splits:
        answers = arc_tasks.load_answers([split])
        for whole in (_with_answers(task, answers) for task in arc_tasks.load_all([split])):
            if whole.longest_side <= params.pretraining.max_side and taken.isdisjoint(_forms(whole)):
                taken |= _forms(whole)
                tasks.append(whole)
    return tasks


def _with_answers(task: Task, answers: arc_tasks.Answers) -> Task:
    tests = map(Example, task.test_inputs, answers[task.id])
    return Task(task.id, (*task.demonstrations, *tests), task.test_inputs)


@cache
def _forms(task: Task) -> frozenset[Example]:
    return frozenset(map(canonical, task.demonstrations))
