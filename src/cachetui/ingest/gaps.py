"""What a log leaves out of a request. No verdict rests on it, and none rules it out."""

from enum import Flag, auto

from msgspec import Struct


class Part(Flag):
    TOOLS = auto()
    SYSTEM = auto()
    MESSAGES = auto()
    MARKERS = auto()  # some or all, and their lifetimes
    SETTINGS = auto()  # some or all of those that a cache depends on
    KEY_ORDER = auto()  # the log sorts keys
    UNICODE = auto()  # the log normalises text

    PROMPT = TOOLS | SYSTEM | MESSAGES
    REQUEST = PROMPT | MARKERS | SETTINGS


class Gap(Struct, frozen=True, gc=False, array_like=True, cache_hash=True):
    """Its words are the reader's own, never the log's: they are indexed and shared."""

    parts: Part
    why: str  # a clause: "LiteLLM's message logging is off"
    remedy: str = ""  # what would get the rest logged: "set turn_off_message_logging to false"
