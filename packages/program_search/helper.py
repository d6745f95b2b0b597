"""An object that works in another process, since threads would wait for each other in Python."""

import os
import pickle
import queue
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class Calls(Protocol):
    def __call__(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """Asks for a call of the object's method. What it returns must be called next, for the result."""


def here(worker: object) -> Calls:
    return lambda method, *arguments: partial(getattr(worker, method), *arguments)


class Helper:
    """`Calls` that start at once, on a copy of the object. The process ends with this or with its parent."""

    def __init__(self, worker: object) -> None:
        command, pipe = [sys.executable, "-c", _START, *sys.path], subprocess.PIPE
        # In a session of its own, Ctrl-C is left to the parent.
        self._process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        weakref.finalize(self, _end, self._process)
        self._unread = 0
        self._send(worker)

    def __call__(self, method: str, *arguments: Any) -> Callable[[], Any]:
        self._send((method, arguments))
        self._unread += 1
        return self._latest_result

    def _send(self, message: object) -> None:
        with suppress(BrokenPipeError):  # asking for the result reports it
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _latest_result(self) -> Any:
        while self._unread:  # more than one if a caller was interrupted
            try:
                result = pickle.load(self._process.stdout)
            except EOFError:
                raise ChildProcessError(f"the search's helper ended with {self._process.wait()}") from None
            self._unread -= 1
        return result


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()


def serve() -> None:
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[messages], daemon=True).start()
    worker = messages.get()
    while True:
        method, arguments = messages.get()
        pickle.dump(getattr(worker, method)(*arguments), sys.stdout.buffer)
        sys.stdout.flush()


def _listen(messages: queue.SimpleQueue[Any]) -> None:
    """It has a reader of its own, since Python can't end while a thread waits on `sys.stdin`."""
    with open(0, "rb") as given, suppress(EOFError):
        while True:
            messages.put(pickle.load(given))
    os._exit(0)  # the parent has gone, so nobody waits for a call that is under way
