"""How a file holds its records, and so how it can be read."""

from enum import StrEnum
from typing import NamedTuple

from cachetui.ingest.formats import FORMATS


class Container(StrEnum):
    LINES = "lines"
    DOCUMENT = "document"
    EVENTS = "events"  # CloudWatch's documents
    CSV = "csv"
    YAML = "yaml"
    DATABASE = "database"


class Layout(NamedTuple):
    format: str
    container: Container = Container.LINES
    archived: bool = False
    wrapped: bool = False  # each record stands in a log collector's envelope, or in several

    @property
    def has_lines(self) -> bool:
        return self.container is Container.LINES

    @property
    def grows(self) -> bool:
        """Reading can go on from the byte at which it stopped."""
        return self.has_lines and not self.archived

    @property
    def splits(self) -> bool:
        """Reading can start at any line."""
        return self.grows and not self.wrapped and FORMATS[self.format].independent_lines
