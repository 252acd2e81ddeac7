"""The file behind a saved model: a zip of one JSON document, its arrays, and a checksum."""

import contextlib
import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from causalkit.errors import CausalKitError, DataError
from causalkit.storage import files, values

FORMAT = "causalkit model"
VERSION = 1
MOST_BYTES = 4_000_000_000
"""Of everything in the file, unpacked."""
MOST_JSON_BYTES = 50_000_000
_DOCUMENT, _CHECKSUM = "model.json", "sha256"


def write(path: files.FilePath, content: Mapping[str, Any]) -> None:
    arrays: list[np.ndarray] = []
    document = {"format": FORMAT, "version": VERSION, "model": values.pack(content, arrays)}
    members = {_DOCUMENT: json.dumps(document, allow_nan=False).encode()}
    for position, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"arrays/{position}.npy"] = buffer.getvalue()
    members[_CHECKSUM] = checksum(members)
    _check_sizes({name: len(member) for name, member in members.items()}, "The model")
    with files.replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, member in members.items():
            # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED, compresslevel=1)


def is_archive(path: Path) -> bool:
    """By its first bytes, so that a file that was cut short is still known for what it is."""
    with reading(path), path.open("rb") as file:
        return file.read(4) == b"PK\3\4"


def read(path: Path) -> dict[str, Any]:
    """What `write` was given."""
    with reading(path), zipfile.ZipFile(path) as archive:
        listed = {info.filename: info for info in archive.infolist()}
        _check_sizes({name: info.file_size for name, info in listed.items()}, path.name)
        document = json.loads(_member(archive, listed[_DOCUMENT])) if _DOCUMENT in listed else None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise DataError(f"{path.name} is a zip file, but not one that model.save() wrote.")
        if document["version"] != VERSION:
            raise DataError(
                f"{path.name} was saved in format {document['version']!r:.20}, and this causalkit reads "
                f"format {VERSION}. A newer causalkit wrote it: upgrade to load it."
            )
        members = {name: _member(archive, info) for name, info in listed.items()}
        if members.pop(_CHECKSUM) != checksum(members):
            raise DataError(f"{path.name} was changed after it was saved. Save the model again.")

        @cache
        def array(position: int) -> np.ndarray:
            return np.lib.format.read_array(
                io.BytesIO(members.pop(f"arrays/{position}.npy")), allow_pickle=False
            )

        return dict(values.unpack(document["model"], array))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for whatever goes wrong in making sense of it."""
    try:
        yield
    except CausalKitError:
        raise
    except PermissionError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:
        raise DataError(
            f"{path.name} is cut short or damaged ({type(error).__name__}: {error!s:.200}). "
            "Copy it again, or save the model again."
        ) from error


def checksum(members: Mapping[str, bytes]) -> bytes:
    parts = (hashlib.sha256(members[name]).digest() for name in sorted(members))
    return hashlib.sha256(b"".join(parts)).hexdigest().encode()


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """No more than its stated size is ever unpacked, which zipfile ensures only for these two methods."""
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{info.filename} is packed in an unknown way")
    with archive.open(info) as member:
        return member.read(info.file_size)


def _check_sizes(sizes: Mapping[str, int], what: str) -> None:
    fix = "Save it without its rows, or with fewer nodes and states."
    files.check_size(sum(sizes.values()), MOST_BYTES, f"{what}, unpacked,", fix)
    files.check_size(sizes.get(_DOCUMENT, 0), MOST_JSON_BYTES, f"{what}, apart from its arrays,", fix)
