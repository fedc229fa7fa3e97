"""One logged call, whatever format it was logged in."""

import re
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import encode

from cachetui.ingest.gaps import Gap
from cachetui.ingest.pieces import Pieces

Json = Any
ABSENT = Raw(b"null")
UNANSWERED = {"error": {"type": "no response"}}  # from a tool that logs every response that it gets
MODEL_CALL = re.compile(
    r"/(messages|completions|responses(/compact)?|converse|invoke|interactions)[\w-]*/?(\?|$)"
    r"|/completion$|/api/(chat|generate)$|:\w*(Content|Predict)"
)
_OUTPUT_COUNT = re.compile(
    r'"(?:(?:total_)?output_tokens|completion_tokens|outputTokens|candidatesTokenCount|candidates_token_count'
    r'|eval_count|predicted_n)\\*" ?: ?\d'
)
_STATUS = re.compile("[1-9][0-9][0-9]")


class Body(Struct, gc=False):
    """The fields of a request that bear on caching, in every dialect. History stays unparsed."""

    messages: list[Raw] | int | None = None
    input: list[Raw] | str | dict[str, Raw] | None = None
    contents: list[Raw] | str | dict[str, Raw] | None = None
    prompt: Json = None  # a whole prompt only where `is_completion` says so
    tools: Raw = ABSENT
    toolConfig: Raw = ABSENT
    system: Raw = ABSENT
    instructions: Raw = ABSENT
    systemInstruction: Raw = ABSENT
    system_instruction: Raw = ABSENT
    config: Raw = ABSENT  # where google-genai takes all but the contents

    model: Json = None
    modelId: Json = None
    additionalModelRequestFields: Json = None
    anthropic_beta: Json = None
    anthropic_version: Json = None
    betas: Json = None
    cache_control: Json = None
    cache_prompt: Json = None
    cache_salt: Json = None
    cachedContent: Json = None
    chat_template_kwargs: Json = None
    context_management: Json = None
    conversation: Json = None
    generationConfig: Json = None
    generation_config: Json = None
    inference_geo: Json = None
    inferenceConfig: Json = None
    metadata: Json = None
    options: Json = None
    output_config: Json = None
    outputConfig: Json = None
    output_format: Json = None
    parallel_tool_calls: Json = None
    previous_interaction_id: Json = None
    previous_response_id: Json = None
    prompt_cache_key: Json = None
    prompt_cache_options: Json = None
    prompt_cache_retention: Json = None
    reasoning: Json = None
    reasoning_effort: Json = None
    response_format: Json = None
    service_tier: Json = None
    serviceTier: Json = None
    speed: Json = None
    store: Json = None
    text: Json = None
    think: Json = None
    thinking: Json = None
    thread: Json = None
    tool_choice: Json = None
    verbosity: Json = None

    @property
    def has_prompt(self) -> bool:
        if isinstance(self.messages, list) or isinstance(self.contents, list):
            return True
        return self.model is not None and (self.contents is not None or isinstance(self.input, list | str))


class Lineage(Struct, gc=False, array_like=True):
    """A call's place in a coding client's session."""

    client: str  # named only by a transcript, which also knows the conversation and the previous call
    key: str  # the same in every copy of the call; empty if the log has none
    session: str
    agent: str = ""  # empty on the main thread
    previous: str | None = None  # the key of the call before it
    events: tuple[str, ...] = ()  # what happened in between; see `analysis.verdict`
    inherited: bool = False  # a fork copied it from its parent


class Span(Struct, gc=False, array_like=True):
    """A call's place in a trace, as hashes."""

    trace: int
    id: int
    parent: int
    emitter: int  # the library that wrote it, which writes one record for a call
    thread: int = 0  # the same for calls that may be one conversation
    awaits_tools: bool = False  # the reply ends by calling one
    in_a_session: bool = False  # its thread is one that the program names
    sender: int = 0  # the same for the calls of one piece of code, whoever they are for
    release: int = 0  # of that code


class Exchange(Struct, gc=False):
    line: int
    offset: int  # the bytes of the file that belong to this call
    length: int
    request: Body | None = None
    response: Json = None  # an object, a list of events, or the text of a stream
    url: str = ""
    headers: dict[str, Json] | None = None
    status: int | None = None
    started: float | None = None
    duration: float | None = None
    first_byte: float | None = None
    request_id: str | None = None
    lineage: Lineage | None = None
    gap: Gap | None = None
    span: Span | None = None
    response_headers: dict[str, Json] | None = None
    service_tier: str | None = None  # where the log knows it, and the response does not
    call_site: str | None = None  # the file and line that made the call; never indexed or shared
    tags: dict[str, str] | None = None  # what the log says beside the call; never indexed or shared
    part: int = 0  # tells apart the calls of one line
    pieces: Pieces | None = None  # what a transcript shows to have entered the prompt
    summed: bool = False  # its usage is that of many calls


def is_completion(url: str, body: Body) -> bool:
    """Whether it sends one prompt in one piece. The URL has to say so: logs call all sorts of things a prompt."""
    prompt = body.prompt
    if not prompt or not url.partition("?")[0].endswith(("/completions", "/completion")):
        return False
    return type(prompt) is str or (type(prompt) is list and (len(prompt) == 1 or type(prompt[0]) is int))


def http_status(value: Json) -> int | None:
    """None for anything else that logs call a status, such as "ok"."""
    return int(value) if value and _STATUS.fullmatch(str(value)) else None


def is_billed(response: Json) -> bool:
    """Whether it counts the tokens of a model's answer. That makes it a call, even with no request beside it."""
    return bool(_OUTPUT_COUNT.search(response if isinstance(response, str) else encode(response).decode()))
