"""A span, or what stands for one: a log record, or an observation that a platform has stored."""

from msgspec import Struct

from cachetui.ingest.formats.traces.content import Attributes


class Record(Struct, gc=False):
    attributes: Attributes
    name: str
    scope: str  # the library that wrote it
    tags: dict[str, str]  # of its service
    trace: str
    id: str
    parent: str
    started: float | None
    duration: float | None
    failed: bool = False
    dropped: bool = False  # some attributes, over a limit on their number
