"""Readers of what tracing libraries and observability platforms keep."""

from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.traces.langfuse import Langfuse
from cachetui.ingest.formats.traces.otlp import Otlp

READERS: list[type[Reader]] = [Otlp, Langfuse]
