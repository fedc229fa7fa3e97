"""Writes billed traffic as the spans of each tracing library, with the losses of each."""

import json
from datetime import UTC, datetime
from hashlib import sha256

from billing import compact
from traffic import unmarked


def typed(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [typed(each) for each in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": keyed(value)}}
    if value is None:
        return {}
    if type(value) is int:
        return {"intValue": str(value)}
    return {{str: "stringValue", bool: "boolValue", float: "doubleValue"}[type(value)]: value}


def keyed(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items() if value is not None]


def hexed(*seed):
    return sha256(repr(seed).encode()).hexdigest()[:16]


def span(line, scope, attributes, name="chat", *, inset=0, parent=None):
    """`line` may name its `trace`, and hold more `attributes`. An `inset` span lies that many ms inside the call."""
    start = int(datetime.fromisoformat(line["timestamp"]).timestamp() * 1000)
    trace = hexed(line.get("trace"))
    return {
        "scope": scope,
        "name": name,
        "traceId": trace * 2,
        "spanId": hexed(line["response"]["id"], scope, name),
        "parentSpanId": parent["spanId"] if parent else trace,
        "start": start + inset,
        "end": start + line["duration_ms"] - inset,
        "attributes": attributes | line.get("attributes", {}),
    }


def batch(spans, service="shop", version=None):
    """A span with no name stands for a log record."""
    document = {}
    for signal, key, its_own in (("Spans", "spans", True), ("Logs", "logRecords", False)):
        scopes = {}
        for each in spans:
            if bool(each["name"]) is its_own:
                scopes.setdefault(each["scope"], []).append(_encoded(each))
        if scopes:
            listed = [{"scope": {"name": name}, key: records} for name, records in scopes.items()]
            resource = {"attributes": keyed({"service.name": service, "service.version": version})}
            document[f"resource{signal}"] = [{"resource": resource, f"scope{signal}": listed}]
    return document


def _encoded(span):
    fields = {key: value for key, value in span.items() if key not in ("scope", "start", "end")}
    start, end = (str(span[key] * 10**6) for key in ("start", "end"))
    times = {"startTimeUnixNano": start, "endTimeUnixNano": end} if span["name"] else {"observedTimeUnixNano": end}
    return fields | times | {"attributes": keyed(span["attributes"])}


def otlp(spans, per_line=3, **options):
    spans = sorted(spans, key=lambda span: span["end"])
    batches = (batch(spans[at : at + per_line], **options) for at in range(0, len(spans), per_line))
    return "".join(compact(each) + "\n" for each in batches).encode()


def traced(lines, library, **options):
    return otlp([each for line in lines for each in library(line)], **options)


def counts(line):
    """The prompt, and of it what was read and written."""
    usage = line["response"]["usage"]
    if "prompt_tokens" in usage:
        return usage["prompt_tokens"], usage["prompt_tokens_details"]["cached_tokens"], 0
    read, write = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    return usage["input_tokens"] + read + write, read, write


def output(line):
    usage = line["response"]["usage"]
    return usage.get("output_tokens") or usage["completion_tokens"]


def billed(lines):
    prompt, read, write = map(sum, zip(*map(counts, lines), strict=True))
    return {"turns": len(lines), "read": read, "write": write, "uncached": prompt - read - write}


def totals(report):
    return {key: report["totals"][key] for key in ("turns", "read", "write", "uncached")}


def causes(report):
    """By the number of the turn: a line holds many."""
    return {number: turn["cause"] for number, turn in enumerate(report["turns"], 1) if turn["cause"]}


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def parts(content, result="response"):
    def part(block):
        if block["type"] == "tool_use":
            return {"type": "tool_call", "id": block["id"], "name": block["name"], "arguments": block["input"]}
        if block["type"] == "tool_result":
            return {"type": "tool_call_response", "id": block["tool_use_id"], result: block["content"]}
        return {"type": "text", "content": block["text"]}

    return [part(block) for block in blocks(content)]


def usage_attributes(line, write="cache_write.input_tokens"):
    prompt, read, written = counts(line)
    calls_a_tool = "tool_use" in compact(line["response"].get("content"))
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": line["request"]["model"],
        "gen_ai.request.max_tokens": line["request"].get("max_tokens"),
        "gen_ai.response.id": line["response"]["id"],
        "gen_ai.response.finish_reasons": ["tool_call" if calls_a_tool else "stop"],
        "gen_ai.usage.input_tokens": prompt,
        "gen_ai.usage.output_tokens": output(line),
        "gen_ai.usage.cache_read.input_tokens": read or None,
        f"gen_ai.usage.{write}": written or None,
    }


def content_attributes(line, schema="parameters", result="response", encode=compact):
    request = line["request"]
    tools = [
        {"name": tool["name"], "description": tool["description"], schema: tool["input_schema"]}
        for tool in request.get("tools", [])
    ]
    content = {
        "gen_ai.system_instructions": parts(request.get("system", [])),
        "gen_ai.tool.definitions": tools,
        "gen_ai.input.messages": [
            {"role": message["role"], "parts": parts(message["content"], result)} for message in request["messages"]
        ],
        "gen_ai.output.messages": [{"role": "assistant", "parts": parts(line["response"].get("content", []))}],
    }
    return {key: encode(value) for key, value in content.items() if value}


def sdk(line, parent=None, content=False):
    """Anthropic's SDK writes one for each call, and OpenAI's none."""
    split = line["response"]["usage"].get("cache_creation")
    if split is None:
        return []
    attributes = usage_attributes(line) | {f"anthropic.usage.cache_creation.{key}": split[key] for key in split}
    if content:
        attributes |= content_attributes(line) | {"gen_ai.tool.definitions": None}
    return [span(line, "com.anthropic.sdk.python", attributes, "anthropic.messages.create", inset=2, parent=parent)]


def semconv(line, content=True):
    attributes = usage_attributes(line) | (content_attributes(line) if content else {})
    outer = span(line, "opentelemetry.instrumentation.genai.anthropic", attributes)
    return [outer, *sdk(line, outer)]


def usage_only(line):
    return semconv(line, content=False)


def events(line):
    outer, *inner = usage_only(line)
    attributes = outer["attributes"] | content_attributes(line, encode=lambda value: value)
    return [outer, *inner, outer | {"name": "", "parentSpanId": "", "attributes": attributes}]


def openllmetry(line):
    attributes = usage_attributes(line, "cache_creation.input_tokens") | content_attributes(line, "input_schema")
    return [span(line, "opentelemetry.instrumentation.anthropic", attributes), *sdk(line)]


def old_openllmetry(line):
    request, (prompt, read, write) = line["request"], counts(line)
    attributes = {"llm.request.type": "completion", "gen_ai.request.model": request["model"]}
    for index, message in enumerate([{"role": "system", "content": request["system"]}, *request["messages"]]):
        texts = [block["text"] for block in message["content"] if block["type"] == "text"]
        flat = {"role": message["role"], "content": "".join(texts) or compact(message["content"])}
        for number, use in enumerate(block for block in message["content"] if block["type"] == "tool_use"):
            call = {"id": use["id"], "name": use["name"], "arguments": compact(use["input"])}
            flat |= {f"tool_calls.{number}.{key}": value for key, value in call.items()}
        attributes |= {f"gen_ai.prompt.{index}.{key}": value for key, value in flat.items()}
    for index, tool in enumerate(request["tools"]):
        flat = tool | {"input_schema": compact(tool["input_schema"])}
        attributes |= {f"llm.request.functions.{index}.{key}": value for key, value in flat.items()}
    usage = {"prompt_tokens": prompt, "completion_tokens": output(line)}
    usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    attributes |= {f"gen_ai.usage.{key}": value for key, value in usage.items()}
    return [span(line, "opentelemetry.instrumentation.anthropic", dict(sorted(attributes.items())))]


def openinference(line):
    prompt, read, write = counts(line)
    attributes = {
        "input.value": compact(line["request"] | {"extra_headers": line.get("headers")}),
        "output.value": compact(line["response"]),
        "llm.model_name": line["request"]["model"],
        "llm.token_count.prompt": prompt,
        "llm.token_count.completion": output(line),
        "llm.token_count.prompt_details.cache_read": read or None,
        "llm.token_count.prompt_details.cache_write": write or None,
        "openinference.span.kind": "LLM",
    }
    outer = span(line, "openinference.instrumentation.anthropic", attributes)
    return [outer, *sdk(line, outer)]


def flat_openinference(line):
    """As around a framework, whose own arguments are no request."""
    outer, *inner = openinference(line)
    attributes, request = outer["attributes"], unmarked(line["request"])
    attributes |= {"input.value": compact({"messages": [[{"lc": 1}]]}), "output.value": None}
    for index, message in enumerate([{"role": "system", "content": request["system"]}, *request["messages"]]):
        attributes[f"llm.input_messages.{index}.message.role"] = message["role"]
        for number, block in enumerate(message["content"]):
            key = f"llm.input_messages.{index}.message.contents.{number}.message_content.text"
            attributes[key] = block.get("text") or compact(block)
    attributes |= {f"llm.tools.{index}.tool.json_schema": compact(tool) for index, tool in enumerate(request["tools"])}
    return [outer, *inner]


def logfire_stream(line):
    asked = {"gen_ai.operation.name": "chat", "gen_ai.request.model": line["request"]["model"]}
    opening = span(line, "logfire.anthropic", asked | content_attributes(line), "Message with {request_data[model]!r}")
    pending = opening | {"spanId": "pending", "attributes": asked | {"logfire.span_type": "pending_span"}}
    attributes = usage_attributes(line, "cache_creation.input_tokens") | content_attributes(line, "input_schema")
    attributes |= {"duration": 3.0, "logfire.msg": "streaming response from 'claude' took 3.00s"}
    attributes["gen_ai.usage.raw"] = compact(line["response"]["usage"])
    closing = span(line, "logfire.anthropic", attributes, "streaming response from {request_data[model]!r}")
    return [pending, opening, *sdk(line, opening), closing | {"start": closing["end"]}]


def _under_an_agent(line, scope, attributes):
    agent = span(line, scope, attributes | {"gen_ai.operation.name": "invoke_agent"}, "invoke_agent", inset=-5)
    return agent, span(line, scope, attributes, parent=agent)


def pydantic_ai(line):
    attributes = usage_attributes(line, "cache_creation.input_tokens") | content_attributes(line, result="result")
    agent, chat = _under_an_agent(line, "pydantic-ai", attributes | {"gen_ai.conversation.id": "talk"})
    return [agent, chat, *sdk(line, chat)]


def vercel_7(line):
    attributes = usage_attributes(line, "cache_creation.input_tokens") | content_attributes(line, "inputSchema")
    return _under_an_agent(line, "gen_ai", attributes)


def vercel_6(line):
    def part(block):
        if block["type"] == "tool_use":
            return {"type": "tool-call", "toolCallId": block["id"], "toolName": block["name"], "input": block["input"]}
        if block["type"] == "tool_result":
            return {"type": "tool-result", "toolCallId": block["tool_use_id"], "output": {"value": block["content"]}}
        return {"type": "text", "text": block["text"]}

    def message(role, content):
        marker = content[-1].get("cache_control")
        options = {"providerOptions": {"anthropic": {"cacheControl": marker}}} if marker else {}
        return {"role": role, "content": [part(block) for block in content]} | options

    request, (prompt, read, write) = line["request"], counts(line)
    messages = [message("system", request["system"]), *(message(**each) for each in request["messages"])]
    attributes = {
        "ai.model.id": request["model"],
        "ai.telemetry.functionId": "support",
        "ai.telemetry.metadata.userId": "ann",
        "ai.prompt.messages": compact(messages),
        "ai.prompt.tools": [compact(tool) for tool in request.get("tools", [])],
        "ai.usage.inputTokens": prompt,
        "ai.usage.outputTokens": output(line),
        "ai.usage.inputTokenDetails.cacheReadTokens": read,
        "ai.usage.inputTokenDetails.cacheWriteTokens": write,
    }
    outer = span(line, "ai", attributes | {"ai.operationId": "ai.generateText"}, "ai.generateText", inset=-5)
    attributes |= {"ai.operationId": "ai.generateText.doGenerate", "gen_ai.usage.input_tokens": prompt}
    return [outer, span(line, "ai", attributes, "ai.generateText.doGenerate", parent=outer)]


def langchain_input(request):
    """A marker survives on the system prompt alone, and the tools come last, as messages."""
    messages = [{"role": "system", "content": request["system"]}]
    for message in unmarked(request)["messages"]:
        first, last = message["content"][0], message["content"][-1]
        if first["type"] == "tool_result":
            message = {"role": "tool", "content": first["content"], "tool_call_id": first["tool_use_id"]}
        elif last["type"] == "tool_use":
            message["tool_calls"] = [{"name": last["name"], "args": last["input"], "id": last["id"]}]
        messages.append(message)
    return messages + [{"role": "tool", "content": {"type": "function", "function": t}} for t in request["tools"]]


def usage_details(line):
    prompt, read, write = counts(line)
    details = {"input": prompt - read - write, "output": output(line), "input_cached_tokens": read}
    return details | ({"input_cache_creation": write} if write else {})


def langfuse_input(line):
    request = line["request"]
    return langchain_input(request) if "system" in request else {"messages": request["messages"]}


def langfuse(line):
    attributes = {
        "langfuse.observation.type": "generation",
        "langfuse.observation.model.name": line["request"]["model"],
        "langfuse.observation.input": compact(langfuse_input(line)),
        "langfuse.observation.usage_details": compact(usage_details(line)),
    }
    outer = span(line, "langfuse-sdk", attributes, "ChatAnthropic")
    return [outer, *sdk(line, outer)]


def observation(line):
    """A row of Langfuse's export."""
    start = datetime.fromisoformat(line["timestamp"]).timestamp()
    times = (f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S.%f}" for at in (start, start + 3))
    return {
        "id": hexed(line["response"]["id"]),
        "trace_id": hexed(line.get("trace")),
        "type": "GENERATION",
        "name": "answer",
        **dict(zip(("start_time", "end_time"), times, strict=True)),
        "provided_model_name": line["request"]["model"],
        "input": json.dumps(langfuse_input(line)),
        "usage_details": usage_details(line) | {"total": counts(line)[0] + output(line)},
        "user_id": "ann",
        "session_id": "talk",
    }


WITH_CONTENT = [
    semconv,
    events,
    openllmetry,
    old_openllmetry,
    openinference,
    flat_openinference,
    logfire_stream,
    pydantic_ai,
    vercel_6,
    vercel_7,
    langfuse,
]
