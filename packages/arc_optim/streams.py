"""Several runs on one GPU. Processes would take turns on the card, so the runs are threads of one process.

Each thread has its own stream. Only one runs Python at a time, and it gives way while it waits for the card.
So no thread meets another's capture of a CUDA graph.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_turn = threading.Lock()
_thread = threading.local()


@contextmanager
def taking_turns(device: torch.device) -> Iterator[None]:
    """Waits for this thread's turn, and puts its work on a stream that it keeps."""
    with _turn:
        if not hasattr(_thread, "stream"):
            _thread.stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        _thread.has_turn = True
        try:
            with torch.cuda.stream(_thread.stream):
                yield
        finally:
            _thread.has_turn = False


def wait(device: torch.device) -> None:
    """Until the work on this thread's stream is done. Meanwhile other threads have their turns."""
    if has_turn := getattr(_thread, "has_turn", False):
        _turn.release()
    try:
        if device.type == "cuda":
            torch.cuda.current_stream(device).synchronize()
    finally:
        if has_turn:
            _turn.acquire()
