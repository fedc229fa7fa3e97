"""One reader for each log format, tried in this order."""

from cachetui.ingest.formats import agents
from cachetui.ingest.formats.body_dump import BodyDump
from cachetui.ingest.formats.har import Har
from cachetui.ingest.formats.litellm import LiteLLM
from cachetui.ingest.formats.paired import PairedLog
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.request_log import RequestLog

_READERS: list[type[Reader]] = [BodyDump, Har, LiteLLM, PairedLog, RequestLog, *agents.READERS]
FORMATS = {reader.__name__: reader for reader in _READERS}
EXPECTED = (
    'JSON lines with a "request" and a "response", a Claude Code or Codex transcript, '
    "Claude Code's body dump with its index.jsonl, or a log from claude-trace, claude-tap, LiteLLM or HAR"
)
