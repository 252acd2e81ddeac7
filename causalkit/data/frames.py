"""Every kind of table as named columns: pandas frames and dicts as they are, the rest through Narwhals."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from causalkit.errors import CausalKitError, DataError
from causalkit.names import unknown


@contextmanager
def engine_errors() -> Iterator[None]:
    """Translate what DuckDB, Polars, Dask and Arrow raise. Their errors have no base class in common."""
    try:
        yield
    except CausalKitError:
        raise
    except ImportError as error:
        raise DataError(
            f"Reading this kind of table needs another package, usually pyarrow. {error}"
        ) from error
    except Exception as error:
        raise DataError(f"The table could not be read. {type(error).__name__}: {error}") from error


class Frame:
    """A user's table, of which only the columns that are asked for are ever converted."""

    @engine_errors()
    def __init__(self, data: Any) -> None:
        self.source, self.lazy = data, False
        if isinstance(data, pd.DataFrame | Mapping):
            self.names = [str(name) for name in data]
            return
        import narwhals as nw

        try:
            self.source = nw.from_native(data)
        except TypeError:
            raise DataError(
                f"The data must be a data frame or a dict of arrays, not {type(data).__name__}. "
                "For a file, pass ck.read_table(path)."
            ) from None
        except nw.exceptions.DuplicateError as error:
            raise DataError(f"The data have a repeated column name. Rename or drop one. {error}") from None
        self.lazy = isinstance(self.source, nw.LazyFrame)
        self.names = self.source.collect_schema().names()

    def require(self, names: Sequence[str]) -> None:
        """Refuse a name that no column has, or that several have."""
        times = Counter(self.names)
        for name in names:
            if times[name] > 1:
                raise DataError(f"{times[name]} columns are named {name!r}. Rename or drop all but one.")
            if not times[name] and isinstance(self.source, pd.DataFrame) and name in self.source.index.names:
                raise DataError(f"{name} is the index of the data, not a column. Pass data.reset_index().")
            if not times[name]:
                raise DataError(
                    f"{unknown('column', name, self.names)} Rename the column, or if {name} was not "
                    f"measured, say so with Graph(..., latent={name!r})."
                )

    @engine_errors()
    def columns(self, names: Sequence[str]) -> dict[str, Any]:
        """These columns of a table that is in memory."""
        if not isinstance(self.source, pd.DataFrame | Mapping):
            return dict(to_pandas(self.source.select(*names)).items())
        wanted = set(names)
        return {str(name): self.source[name] for name in self.source if str(name) in wanted}


def to_pandas(frame: Any) -> pd.DataFrame:
    """A Narwhals frame as a pandas one."""
    import narwhals as nw

    converted = frame.to_pandas()
    if frame.implementation.is_polars():
        # Polars shares one list of categories among all its columns, in no order that the user chose.
        for name in (name for name, dtype in frame.schema.items() if dtype == nw.Categorical):
            labels = converted[name].cat.remove_unused_categories().cat.categories
            converted[name] = converted[name].cat.set_categories(labels.sort_values())
    return converted
