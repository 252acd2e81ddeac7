"""Bayesian network files: BIF, XMLBIF and NET, gzipped or not."""

from __future__ import annotations

import gzip
import math
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from causalkit.engines.exports import from_description
from causalkit.errors import BackendError, DataError
from causalkit.kernels.table import MOST_TABLE_CELLS
from causalkit.names import listing
from causalkit.storage import files
from causalkit_adapters.pgmpy import PgmpyAdapter
from causalkit_adapters.pgmpy.networks import READERS

if TYPE_CHECKING:
    from causalkit.model import Model

MOST_CHARACTERS = 100_000_000


def suffix(path: Path) -> str | None:
    """The ending that makes this a network file, if it has one."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    return ending if ending in READERS else None


def read(path: Path) -> Model:
    """The model in a network file."""
    from causalkit.model import Model

    if (kind := suffix(path)) is None:
        raise DataError(
            f"{path.name} is not a file that model.save() wrote, and its name does not end as a network "
            f"file's does: {listing(READERS)}, or those with .gz. A pickle is never loaded."
        )
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
        files.check_size(
            len(text), MOST_CHARACTERS, f"The text of {path.name}", "Keep the part that you need."
        )
        return Model(
            *from_description(
                PgmpyAdapter.read_network(_as_pgmpy_needs(text) if kind == ".bif" else text, kind)
            )
        )
    except UnicodeDecodeError as error:
        raise DataError(f"{path.name} is not UTF-8 text. Save it again with that encoding.") from error
    except (OSError, EOFError, zlib.error, BackendError) as error:
        raise DataError(f"Cannot read {path.name} as a {kind[1:].upper()} network: {error}") from error


def _as_pgmpy_needs(bif: str) -> str:
    """pgmpy ends a block only at a brace that ends its line, and allocates a table before reading it."""
    bif = re.sub(r"\}(?=[ \t]*($|/[/*]))", "}\n", bif, flags=re.MULTILINE)
    bare = bif.replace('"', " ").lower()
    declared = re.findall(r"variable\s([^{]{1,200})\{[^{]{0,2000}\{([^{}]*)\}", bare)
    sizes = {name.strip(): len(states.split("," if "," in states else None)) for name, states in declared}
    for header in re.findall(r"probability\s*\(([^()]*)\)", bare):
        family = re.split("[|,]", header) if "|" in header else header.split()
        if math.prod(sizes.get(name.strip(), 1) for name in family) > MOST_TABLE_CELLS:
            raise DataError(
                f"The table of {family[0].strip()} has more than {MOST_TABLE_CELLS:,} cells, which is the "
                "limit. Give it fewer parents."
            )
    return bif
