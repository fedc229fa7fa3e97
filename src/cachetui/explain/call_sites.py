"""Where in the user's code turns were made. It names private files, so it is reread from the log and never kept."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.errors import UnreadableError
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.request_log import RequestLog
from cachetui.ingest.library import Library
from cachetui.providers.call import Call

_MOST_REREAD = 24


def call_sites(findings: Findings, turns: Sequence[Turn]) -> list[str]:
    """The distinct sites in a sample of the turns, most frequent first. They are log text, and not yet safe to show."""
    # Not every nth turn, which would see only one of two sites that alternate.
    sample = turns if len(turns) <= _MOST_REREAD else Random(0).sample(turns, _MOST_REREAD)
    sites = Counter(site for turn in sample if (site := _site_of(turn.call, findings.library)))
    return [site for site, _ in sites.most_common()]


def _site_of(call: Call, library: Library) -> str | None:
    if not issubclass(FORMATS[library.files[call.file].layout.format], RequestLog):
        return None  # no other format has one, and a transcript would be reread whole
    try:
        exchange = library.reread(call)
    except UnreadableError:
        return None
    is_the_same_call = exchange.started == call.started
    return exchange.call_site if is_the_same_call else None
