"""Cuts a file that is not one record a line into records. Whatever its syntax, a reader gets each as JSON."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import BinaryIO

from msgspec import Raw

from cachetui.ingest.containers import database, documents, rows, trees
from cachetui.ingest.containers.layout import Container
from cachetui.ingest.envelopes import EVENT_LISTS
from cachetui.ingest.formats.reader import Reader

Records = Iterable[tuple[int, bytes | Raw]]  # each with the number that stands for its line

CONTAINERS: dict[Container, Callable[[BinaryIO, Reader], Records]] = {
    Container.DOCUMENT: lambda stream, reader: documents.records(stream, [reader.listed_under]),
    Container.EVENTS: lambda stream, reader: filter(itemgetter(0), documents.records(stream, EVENT_LISTS)),
    Container.YAML: lambda stream, reader: trees.records(stream, reader.listed_under),
    Container.CSV: lambda stream, reader: rows.records(stream, reader.warn),
    Container.DATABASE: lambda stream, reader: database.rows(reader),
}
