"""The augmentations under which a task is learnt and decoded. They don't depend on the loss."""

from arc_tasks import SYMMETRIES, Augmentation, Task
from qwen_adapter.settings import Settings


def training_view(task: Task, settings: Settings, number: int) -> Augmentation:
    return _view(task, settings, "adaptation", number)


def decoding_views(task: Task, settings: Settings) -> list[Augmentation]:
    """The first is the task as it was given."""
    drawn = (_view(task, settings, "decoding", number) for number in range(1, settings.views))
    return [Augmentation(), *drawn]


def _view(task: Task, settings: Settings, purpose: str, number: int) -> Augmentation:
    symmetry = number % SYMMETRIES if settings.symmetries else 0
    key = f"{purpose}/{settings.seed}/{number}"
    return Augmentation.draw(task, key, symmetry=symmetry, recolour=settings.recolour)
