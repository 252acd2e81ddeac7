"""Bayesian network files: BIF, XMLBIF and NET, gzipped or not."""

from __future__ import annotations

import gzip
from pathlib import Path
from typing import TYPE_CHECKING

from causalkit.engines.exports import from_description
from causalkit.errors import BackendError, DataError
from causalkit.names import choose
from causalkit_adapters.pgmpy import networks

if TYPE_CHECKING:
    from causalkit.model import Model


def load(path: str | Path) -> Model:
    """The model in a network file."""
    from causalkit.model import Model

    path = Path(path)
    zipped = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if zipped else path).suffix.lower()
    choose("kind of network file", suffix, networks.READERS, DataError)
    try:
        with (gzip.open if zipped else open)(path, "rt", encoding="utf-8-sig") as file:
            return Model(*from_description(networks.read(file.read(), suffix)))
    except (OSError, EOFError, UnicodeDecodeError, BackendError) as error:
        raise DataError(f"Cannot read {path.name} as a {suffix[1:].upper()} network: {error}") from error
