"""Which tasks the language model is compared on, tuned on and pretrained on. No example is in two of them.

They are told apart by content: ids repeat between the public sets, and one task can have two ids.
"""

import arc_tasks
from arc_tasks import Example, InputError, Task, canonical
from pipelines.params.qwen import Sample, TaskParams


def judged_tasks(params: TaskParams) -> tuple[list[Task], list[Task]]:
    """The held-out tasks, and the development tasks."""
    held_out, development, _ = _draw(params)
    return held_out, development


def pretraining_tasks(params: TaskParams) -> list[Task]:
    """Each once, with its test pairs among its demonstrations."""
    *_, taken = _draw(params)
    tasks = []
    for split in params.pretraining.splits:
        answers = arc_tasks.load_answers([split])
        for task in arc_tasks.load_all([split]):
            examples = _examples(task, answers)
            if _side(examples) <= params.pretraining.max_side and _claim(examples, taken):
                tasks.append(Task(task.id, examples, task.test_inputs))
    return tasks


def _draw(params: TaskParams) -> tuple[list[Task], list[Task], set[Example]]:
    taken: set[Example] = set()
    held_out = _sample("held_out", params.held_out, params.seed, taken)
    return held_out, _sample("development", params.development, params.seed, taken), taken


def _sample(name: str, sample: Sample, seed: int, taken: set[Example]) -> list[Task]:
    """The first tasks of a seeded order that are small enough, and share no example with an earlier split."""
    answers, chosen, own = arc_tasks.load_answers([sample.split]), [], set[Example]()
    for task in arc_tasks.sample(sample.split, len(answers), seed):
        examples = _examples(task, answers)
        if _side(examples) <= sample.max_side and taken.isdisjoint(forms := set(map(canonical, examples))):
            own |= forms
            chosen.append(task)
            if len(chosen) == sample.tasks:
                taken |= own
                return chosen
    raise InputError(
        f"params.yaml: qwen.tasks.{name}: asks for {sample.tasks} tasks, but {len(chosen)} are eligible"
    )


def _claim(examples: tuple[Example, ...], taken: set[Example]) -> bool:
    if free := taken.isdisjoint(forms := set(map(canonical, examples))):
        taken |= forms
    return free


def _examples(task: Task, answers: arc_tasks.Answers) -> tuple[Example, ...]:
    return (*task.demonstrations, *map(Example, task.test_inputs, answers[task.id]))


def _side(examples: tuple[Example, ...]) -> int:
    return max(max(len(grid), len(grid[0])) for e in examples for grid in (e.input, e.output))
