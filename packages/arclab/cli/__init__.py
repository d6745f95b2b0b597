"""The `arclab` command. Nothing here imports torch before the input has been checked."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import typer

from arc_tasks import InputError
from arclab.cli.bench import bench
from arclab.cli.compare import compare
from arclab.cli.inspect import inspect
from arclab.cli.messages import BAD_INPUT, FAILED, INTERRUPTED, SayHandler, cause_of, is_out_of_memory, say
from arclab.cli.play import play
from arclab.cli.pretrain import HANDED_ON, pretrain
from arclab.cli.run import operations, run
from arclab.cli.score import score
from arclab.cli.solve import solve
from arclab.cli.store import store
from arclab.cli.unpack import unpack
from arclab.cli.verify import verify
from arclab.execution.streams import open_closed_streams

__all__ = ["main"]

# Typer has no name for this class, which is Click's or its own, by version.
_UsageError: Any = typer.BadParameter.__base__

_app = typer.Typer(
    help="Solve ARC puzzles at test time: search for a program, train a network, or adapt a language model.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (solve, play, run, operations, inspect, compare, score, verify, bench, unpack):
    _app.command()(_command)
_app.command(context_settings=HANDED_ON)(pretrain)
_app.add_typer(store, name="store")

_LOGS = [logging.getLogger(name) for name in ("arclab", "arc_tasks", "compressarc")]


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # its newer releases print a list of all that isn't collected, as leaks
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits with 0, with 1 if some work failed, with 2 for bad input, or with 130 if interrupted."""
    if arguments is None:
        arguments = sys.argv[1:]
        # The process is ours. Searching the public sets for cycles would take a third of a short solve.
        gc.set_threshold(50_000)
        atexit.register(_skip_last_collection)
    open_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = SayHandler()
    for log in _LOGS:
        log.addHandler(handler)
    try:
        command = typer.main.get_command(_app)
        status = command.main(list(arguments) or ["--help"], prog_name="arclab", standalone_mode=False)
    except (_UsageError, InputError) as error:
        say(str(error) if isinstance(error, InputError) else error.format_message())
        status = BAD_INPUT
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        say(cause_of(error))
        status = FAILED
    finally:
        for log in _LOGS:
            log.removeHandler(handler)
    sys.exit(status or 0)
