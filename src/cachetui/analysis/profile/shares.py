"""A share: one piece of a prompt, or one other item of a bill, with all that it has cost."""

from enum import Enum

from msgspec import Struct

from cachetui.analysis.turn import Turn
from cachetui.providers.blocks import Block


class Heading(Enum):
    """A layer, and a kind in it."""

    USER = "messages", "user text"
    REMINDERS = "messages", "reminders"
    SUMMARIES = "messages", "summaries"
    IMAGES = "messages", "images"
    RESULTS = "messages", "tool results"
    THINKING = "messages", "thinking"
    REPLIES = "messages", "replies"
    CALLS = "messages", "tool calls"
    SYSTEM = "preamble", "system prompt"
    TOOLS = "preamble", "tool definitions"
    OTHER = "messages", "other blocks"
    UNLOGGED = "messages", "not in the log"
    UNLOGGED_PREAMBLE = "preamble", "tools and system prompt"
    UNLOGGED_PROMPT = "prompts", "not in the log"
    OUTPUT = "output", ""
    SEARCHES = "fees", "searches"
    MEDIA = "fees", "dearer tokens of audio, images and video"
    PASSES = "fees", "further passes of server tools"
    MISCOUNTED = "fees", "input that the log counts twice"
    OTHER_MODELS = "fees", "advisors and declined attempts"
    OTHER_FEES = "fees", "other charges"

    def __init__(self, layer: str, kind: str) -> None:
        self.layer, self.kind = layer, kind

    __hash__ = object.__hash__  # an enum's own is written in Python


BY_TOPIC = list(Heading)  # the first are in the order of `Topic`


class Share(Struct, eq=False, gc=False):
    heading: Heading
    turn: Turn  # that brought it in
    tokens: float
    source: Block | tuple[int, ...] | None = None  # or the fields of a `Piece`
    tool: int = 0  # a hash, as is the target
    target: int = 0
    link: int = 0
    logged_by: Turn | None = None  # the turn in whose file a `Piece` is
    call: "Share | None" = None  # that a result answers
    units: float = 0  # its size in its chain. Models count the same text differently, so each turn has a scale
    cost: float = 0
    billed: float = 0  # tokens, over all turns
    turns: int = 0
