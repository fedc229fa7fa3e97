"""One reader for each log format, tried in this order."""

from cachetui.ingest.formats import agents, traces
from cachetui.ingest.formats.bedrock import Bedrock
from cachetui.ingest.formats.body_dump import BodyDump
from cachetui.ingest.formats.cassettes import CASSETTES
from cachetui.ingest.formats.har import Har
from cachetui.ingest.formats.litellm import LiteLLM
from cachetui.ingest.formats.paired import PairedLog
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.request_log import RequestLog

_READERS: list[type[Reader]] = [Bedrock, BodyDump, *CASSETTES, Har, LiteLLM, PairedLog]
_READERS += [*traces.READERS, RequestLog, *agents.READERS]
FORMATS = {reader.__name__: reader for reader in _READERS}
EXPECTED = (
    'JSON lines with a "request" and a "response", the sessions of a coding agent (Claude Code, Codex, pi, OpenCode, '
    "Gemini CLI), Cursor's usage export, OpenTelemetry spans as OTLP JSON, a Langfuse export, Bedrock invocation logs, "
    "VCR cassettes, Claude Code's body dump with its index.jsonl, or a log from claude-trace, claude-tap, "
    "LiteLLM or HAR"
)
