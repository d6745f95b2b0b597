"""The arguments that several commands take."""

from enum import StrEnum
from typing import Annotated

import typer

TASK_HELP = "A public id, a split (arc1/train, arc1/eval, arc2/train, arc2/eval), a JSON file or a folder."


class BackendName(StrEnum):
    auto = "auto"
    torch = "torch"
    fused = "fused"


BackendOption = Annotated[BackendName, typer.Option(help="fused is C++ for CPUs; torch runs anywhere.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
