"""Opening and replacing the user's files."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from causalkit.errors import DataError

FilePath = str | os.PathLike[str]


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise DataError(f"Expected the path of a file, not {path!r:.80}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (`Path.expanduser` raises for an unknown user)


def existing(path: FilePath) -> Path:
    """The path, once it is found to be that of a file."""
    if not os.path.isfile(path := as_path(path)):  # noqa: PTH113 (`Path.is_file` raises for a long name)
        raise DataError(f"There is no file at {str(path)!r:.300}. Check the path and the working folder.")
    return path


def check_size(size: int, most: int, what: str, fix: str) -> None:
    if size > most:
        raise DataError(f"{what} takes more than {most // 10**6:,} MB, which is the limit. {fix}")


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole."""
    path = as_path(path).resolve()
    draft = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                draft.chmod(path.stat().st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Check the folder and the name.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
