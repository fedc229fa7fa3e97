"""Cuts a file that is not one record a line into records. Whatever its syntax, a reader gets each as JSON."""

from collections.abc import Callable, Iterable
from typing import BinaryIO

from cachetui.ingest.containers import database, documents, rows
from cachetui.ingest.containers.layout import Container
from cachetui.ingest.formats.reader import Reader

Records = Iterable[tuple[int, bytes]]  # each with the number that stands for its line

CONTAINERS: dict[Container, Callable[[BinaryIO, Reader], Records]] = {
    Container.DOCUMENT: documents.records,
    Container.CSV: rows.records,
    Container.DATABASE: lambda stream, reader: database.rows(reader),
}
