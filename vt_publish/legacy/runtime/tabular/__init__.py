"""The table data package."""

from ..kinds import Library
from . import dates, files, operations

library = Library("tabledata")
for _part in (operations, files, dates):
    _part.add_to(library)
