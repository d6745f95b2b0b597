"""`arclab play`: serves the playground."""

import socket
import threading
import webbrowser
from typing import Annotated

import typer

import arc_tasks
from arc_tasks import InputError
from arc_tasks.errors import located
from arclab.cli.messages import show

_EXAMPLE = "5587a8d0"


def play(
    source: Annotated[
        str | None, typer.Argument(metavar="[TASK]", help="A public id or a file, to begin with.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8642,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Draw a puzzle in the browser, have it solved, and edit its program."""
    from arclab.play import server  # which would slow the other commands' start
    from arclab.play.puzzles import Puzzle

    task = arc_tasks.load(name := source or _EXAMPLE)
    data = task.to_json()
    for test, truth in zip(
        data["test"], arc_tasks.known_answers([name], [task]).get(task.id, ()), strict=False
    ):
        test["output"] = truth
    with located(name):
        puzzle = Puzzle.of(data)
    try:
        listener = socket.create_server((server.HOST, port))
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}; choose another") from None
    show(address := f"http://{server.HOST}:{listener.getsockname()[1]}/", as_one_line=True)
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve(listener, task.id if source else "", puzzle)
