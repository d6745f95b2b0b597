"""`arclab unpack`."""

from pathlib import Path
from typing import Annotated

import typer

import arc_tasks
from arc_tasks.errors import located
from arc_tasks.files import MAX_BYTES
from arc_tasks.submission import submission_text
from arclab.cli.messages import refusing, show
from arclab.cli.options import BackendName, BackendOption, backend_here


def unpack(
    path: Annotated[str, typer.Argument(metavar="FILE", help="A file that solve --bits wrote.")],
    source: Annotated[str, typer.Argument(metavar="TASK", help="The task that it was trained on.")],
    backend: BackendOption = BackendName.auto,
) -> None:
    """Print the answer of a packed run, as a submission."""
    task = arc_tasks.load(source)
    with refusing():
        chosen = backend_here(backend)
    with located(path), refusing():
        try:
            with Path(path).open("rb") as file:
                data = file.read(MAX_BYTES)
        except OSError as error:
            raise ValueError(f"cannot be read ({error.strerror})") from None
        import torch

        from compressarc.packing import sample_packed

        torch.set_num_threads(1)  # as in the worker that packed it
        attempts = sample_packed(data, task, chosen).solution.attempts
    show(submission_text({task.id: attempts}))
