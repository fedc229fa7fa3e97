"""Small calls in each provider's own words."""

import base64
import struct
import zlib

from billing import compact
from traffic import stamp

NEW_YEAR = 1799053200  # 2027-01-04, 09:00 UTC
MESSAGES = "https://api.anthropic.com/v1/messages"
CHAT = "https://api.openai.com/v1/chat/completions"
RESPONSES = "https://api.openai.com/v1/responses"
OPENROUTER = "https://openrouter.ai/api/v1/chat/completions"
GEMINI = "https://generativelanguage.googleapis.com/v1beta"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model"
HELLO = [{"role": "user", "content": "Hello"}]
MARK = {"cache_control": {"type": "ephemeral"}}
BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
CACHE_POINT = {"cachePoint": {"type": "default"}}


def call(url, request, response=None, at=0):
    return {"timestamp": stamp(NEW_YEAR + at), "url": url, "request": request, "response": response}


def prose(name, tokens):
    """Text of about that many tokens, which shares nothing with text of another name."""
    return " ".join(f"{name}{number}." for number in range(tokens))[: tokens * 4]


def claude_usage(read=0, write=0, uncached=0, output=0, **more):
    counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return {**counts, "input_tokens": uncached, "output_tokens": output, **more}


def chat_usage(prompt, output=0, **details):
    return {"prompt_tokens": prompt, "completion_tokens": output, "prompt_tokens_details": details}


def responses_usage(prompt, read=0, write=0, output=0):
    details = {"cached_tokens": read, "cache_write_tokens": write}
    return {"input_tokens": prompt, "input_tokens_details": details, "output_tokens": output}


def converse_usage(read=0, write=0, uncached=0, output=0):
    counts = {"cacheReadInputTokens": read, "cacheWriteInputTokens": write}
    return {**counts, "inputTokens": uncached, "outputTokens": output}


def sse(events):
    return "".join(f"data: {compact(event)}\n\n" for event in events)


def json_lines(events):
    return "".join(f"{compact(event)}\n" for event in events)


def aws_frame(name, payload, kind="event"):
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    head = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in headers.items()
    )
    body = compact(payload).encode()
    prelude = struct.pack(">II", len(head) + len(body) + 16, len(head))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + head + body
    return frame + struct.pack(">I", zlib.crc32(frame))


def converse_stream(events):
    """As a log holds it: decoded as text, with what is not UTF-8 replaced."""
    return b"".join(aws_frame("metadata", event) for event in events).decode(errors="replace")


def invoke_stream(events):
    return converse_stream({"bytes": base64.b64encode(compact(event).encode()).decode()} for event in events)
