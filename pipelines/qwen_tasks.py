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
            whole = _with_answers(task, answers)
            if whole.longest_side <= params.pretraining.max_side and _claim(whole, taken):
                tasks.append(whole)
    return tasks


def _draw(params: TaskParams) -> tuple[list[Task], list[Task], set[Example]]:
    taken: set[Example] = set()
    held_out = _sample("held_out", params.held_out, params.seed, taken)
    return held_out, _sample("development", params.development, params.seed, taken), taken


def _sample(name: str, sample: Sample, seed: int, taken: set[Example]) -> list[Task]:
    """The first tasks of a seeded order that are small enough, and share no example with an earlier split."""
    answers, chosen, own = arc_tasks.load_answers([sample.split]), [], set[Example]()
    for task in arc_tasks.sample(sample.split, len(answers), seed):
        whole = _with_answers(task, answers)
        if whole.longest_side <= sample.max_side and taken.isdisjoint(forms := _forms(whole)):
            own |= forms
            chosen.append(task)
            if len(chosen) == sample.tasks:
                taken |= own
                return chosen
    raise InputError(
        f"params.yaml: qwen.tasks.{name}: asks for {sample.tasks} tasks, but {len(chosen)} are eligible"
    )


def _claim(task: Task, taken: set[Example]) -> bool:
    if free := taken.isdisjoint(forms := _forms(task)):
        taken |= forms
    return free


def _with_answers(task: Task, answers: arc_tasks.Answers) -> Task:
    tests = map(Example, task.test_inputs, answers[task.id])
    return Task(task.id, (*task.demonstrations, *tests), task.test_inputs)


def _forms(task: Task) -> set[Example]:
    return set(map(canonical, task.demonstrations))
