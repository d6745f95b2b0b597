"""ARC tasks and grids: read, check, augment, score and draw.

Importing this package is instant. Only `arc_tasks.metrics` imports torch, and only `draw` matplotlib.
"""

from arc_tasks.augmentation import SYMMETRIES, Augmentation, canonical
from arc_tasks.checks import Grid
from arc_tasks.drawing import draw
from arc_tasks.errors import InputError
from arc_tasks.files import file_name, write_atomically
from arc_tasks.loading import known_answers, load, load_all, load_answers
from arc_tasks.prediction import Candidate, Evidence, Prediction
from arc_tasks.public import SPLITS, sample
from arc_tasks.scoring import Scores, score
from arc_tasks.submission import read_submission, write_submission
from arc_tasks.task import Answer, Answers, Attempts, Example, Submission, Task, smallest

__all__ = [
    "SPLITS",
    "SYMMETRIES",
    "Answer",
    "Answers",
    "Attempts",
    "Augmentation",
    "Candidate",
    "Evidence",
    "Example",
    "Grid",
    "InputError",
    "Prediction",
    "Scores",
    "Submission",
    "Task",
    "canonical",
    "draw",
    "file_name",
    "known_answers",
    "load",
    "load_all",
    "load_answers",
    "read_submission",
    "sample",
    "score",
    "smallest",
    "write_atomically",
    "write_submission",
]
