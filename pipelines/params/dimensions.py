from collections.abc import Iterable, Sequence

import arc_tasks
from compressarc import parameter_count


def check_dimensions(key: str, tasks: Iterable[str], dimensions: Sequence[int]) -> None:
    for task in arc_tasks.load_all(tasks):
        if (largest := max(dimensions, default=0)) > (size := parameter_count(task)):
            raise ValueError(f"{key} has {largest}, but task {task.id} has only {size} parameters")
