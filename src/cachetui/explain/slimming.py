"""The advice to carry less, in words, with the names that the profile shows."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from cachetui.analysis.advice.steps import Stream
from cachetui.analysis.profile.contents import Contents
from cachetui.analysis.profile.shares import Share
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import RESULT_CAP
from cachetui.display import counted, shorten, tokens
from cachetui.errors import UnreadableError
from cachetui.explain.actions import call_in_short
from cachetui.explain.recipe import MOST_NAMED, QUOTED, Recipe, listed
from cachetui.ingest.pieces import Part, Topic
from cachetui.providers.clients import CLIENTS

_CHARACTERS = 4 * RESULT_CAP
_GONE = Part(Topic.OTHER, None, 0, "?", "?")


def dropping_tools(streams: tuple[Stream, ...], findings: Findings) -> Recipe:
    tools = list({share.tool: share for stream in streams for share in stream.idle_tools}.values())
    turns = counted(sum(step.idle > 0 for stream in streams for step in stream.steps), "turn")
    size = tokens(max(step.idle for stream in streams for step in stream.steps))
    if client := CLIENTS.get(streams[0].sender.client):
        servers = listed([part.target for part in _largest(tools, lambda share: share.target, findings)])
        text = f"Turn off the MCP servers that {turns} never called: {servers}. {client.fixes.get('idle_tools', '')}"
    else:
        names = listed([part.tool for part in _largest(tools, lambda share: share.tool, findings)])
        text = f"Stop declaring the {counted(len(tools), 'tool')} that {turns} never called: {names}."
        if streams[0].first.call.route.dialect in ("anthropic", "openai-responses"):
            text += " Any that must stay within reach can have defer_loading, beside a tool search."
    text += " `cachetui profile` lists them all."
    before = f"{counted(len(tools), 'idle tool')}, up to {size} tokens in each prompt"
    return Recipe("drop_tools", " ".join(text.split()), "later work needs them no more than this did", before, "none")


def capping_results(streams: tuple[Stream, ...], findings: Findings) -> Recipe:
    results = [share for stream in streams for share in stream.large_results]
    tools = listed([part.tool or "?" for part in _largest(results, lambda share: share.tool, findings)])
    client = CLIENTS.get(streams[0].sender.client)
    how = "Cut each before it enters the history, and let the model ask for a range or a next page."
    if client:
        usual = "Ask for ranges of files and for filtered output, and leave large ones to a subagent."
        how = client.fixes.get("large_results", usual).format(tokens=RESULT_CAP, characters=_CHARACTERS)
    text = f"Keep tool results under {RESULT_CAP:,} tokens: {len(results):,} passed that, from {tools}. {how}"
    largest = max(results, key=lambda share: share.tokens)
    name = shorten(call_in_short(_named(largest, Contents(findings.library))), 2 * QUOTED)
    before = f"{name}, at {findings.address_of(largest.turn)}: {tokens(largest.tokens)} tokens"
    assumes = "the part that is kept is enough, so that the rest is not asked for"
    return Recipe("cap_results", text, assumes, before, f"{tokens(RESULT_CAP)} tokens")


def _largest(shares: list[Share], key: Callable[[Share], int], findings: Findings) -> list[Part]:
    """One of each group, and one more than a list names, so that it ends in an ellipsis."""
    sizes: Counter[int] = Counter()
    examples: dict[int, Share] = {}
    for share in shares:
        sizes[key(share)] += round(share.tokens)
        examples.setdefault(key(share), share)
    contents = Contents(findings.library)
    return [_named(examples[group], contents) for group, _ in sizes.most_common(MOST_NAMED + 1)]


def _named(share: Share, contents: Contents) -> Part:
    with suppress(UnreadableError):
        return contents.named(share) or _GONE
    return _GONE
