"""The JSON files that a path stands for: itself, those below a folder, or those in a zip."""

import logging
import lzma
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from arc_tasks.errors import InputError, counted, located, printable
from arc_tasks.files import MAX_BYTES, read_bytes

LINES_SUFFIXES = (".jsonl", ".ndjson")
_NAMED = 3
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def documents(path: Path) -> Iterator[tuple[Path, bytes]]:
    """Each file's path and content. A zip counts as a folder."""
    if os.path.isdir(path):  # noqa: PTH112 (pathlib's test raises for some names)
        return map(_read, _in_folder(path))
    return _in_zip(path) if path.suffix.lower() == ".zip" else iter([_read(path)])


def warn_of_skipped(reasons: Sequence[str], lacking: str) -> None:
    """One line, however many files there are. Each reason starts with its file's name."""
    if reasons:
        named = printable("; ".join(reasons[:_NAMED])) + "; ..." * (len(reasons) > _NAMED)
        logging.getLogger("arc_tasks").warning(
            "skipped %s with no %s: %s", counted(len(reasons), "file"), lacking, named
        )


def _read(path: Path) -> tuple[Path, bytes]:
    with located(path):
        return path, read_bytes(path)


def _is_json(name: str) -> bool:
    return name.lower().endswith((".json", *LINES_SUFFIXES))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _in_folder(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})")

    seen: set[Path] = set()
    for name, subfolders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        subfolders[:] = sorted(sub for sub in subfolders if not _is_hidden(sub))
        yield from (folder / file for file in sorted(files) if _is_json(file) and not _is_hidden(file))


def _in_zip(path: Path) -> Iterator[tuple[Path, bytes]]:
    try:
        with located(path), zipfile.ZipFile(path) as archive:
            members = [
                (PurePosixPath(m.filename.replace("\\", "/").lstrip("/")), m) for m in archive.infolist()
            ]
            members = [(name, member) for name, member in members if _is_wanted(name, member)]
            if (size := sum(member.file_size for _, member in members)) > MAX_BYTES:
                raise InputError(
                    f"its JSON files unpack to {size:,} bytes, over the limit of {MAX_BYTES // 10**6} MB; "
                    "unzip it, and name the folder"
                )
            for name, member in sorted(members, key=lambda pair: (pair[0].parent.parts, pair[0].name)):
                if member.flag_bits & 1:
                    raise InputError(f"{name} needs a password; unzip it, and name the folder")
                with archive.open(member) as file:
                    # With a size, so that a member that understates its own is not unpacked whole.
                    yield path / name, file.read(member.file_size + 1)
    except InputError:
        raise
    except _ZIP_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error) or "it ends too soon"
        raise InputError(f"{path}: cannot be read as a zip ({cause})") from None


def _is_wanted(name: PurePosixPath, member: zipfile.ZipInfo) -> bool:
    is_file = not member.is_dir() and not stat.S_ISLNK(member.external_attr >> 16)
    return is_file and _is_json(name.name) and not any(map(_is_hidden, name.parts))
