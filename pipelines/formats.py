"""The version of all that the stages write under `results/`: the tables' columns, and the JSON files."""

from arc_tasks import InputError, write_atomically
from pipelines.tables import RESULTS

FORMAT = 1
MARKER = RESULTS / "format"


def mark_results() -> None:
    """Refuses results of another format, so that a stage neither misreads them nor mixes its own in."""
    if not MARKER.exists():
        write_atomically(MARKER, b"%d\n" % FORMAT)
    elif (found := MARKER.read_text().strip()) != str(FORMAT):
        raise InputError(f"{MARKER}: the format is {found!r}, and this release reads format {FORMAT}")
