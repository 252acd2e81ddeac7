"""Models, tables and reports in files."""

from causalkit.storage.loading import load
from causalkit.storage.reports import write_report
from causalkit.storage.saving import save as save
from causalkit.storage.tables import read_table

__all__ = ["load", "read_table", "write_report"]
