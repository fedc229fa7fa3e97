"""Which of Claude's refusals are billed. A refusal reports its tokens either way.

From platform.claude.com/docs/en/build-with-claude/refusals-and-fallback/pricing, as of 2027-01-04.
"""

from cachetui.ingest.exchange import Json
from cachetui.providers.bills.response import Response
from cachetui.providers.shapes import member
from cachetui.providers.streams import events

_BILLED_BEFORE_OUTPUT = ("bio", "frontier_llm", "reasoning_extraction")


def is_billed(output_tokens: int, category: Json) -> bool:
    return output_tokens > 0 or category in _BILLED_BEFORE_OUTPUT


def ends_unbilled(response: Response) -> bool:
    """Of a response with no output."""
    end = response.fields.get("delta") or response.fields
    if member(end, "stop_reason") != "refusal":
        return False
    return not is_billed(0, member(member(end, "stop_details"), "category"))


def fallback_categories(response: Response) -> list[Json]:
    """Why each model declined, in the order in which they were tried."""
    blocks: list[Json] = []
    for event in events(response.logged):
        content = event.get("content")
        blocks += content if type(content) is list else [event.get("content_block")]
    return [member(block.get("trigger"), "category") for block in blocks if member(block, "type") == "fallback"]
