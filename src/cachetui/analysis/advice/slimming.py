"""What prompts carry and could do without: tools that are never called, and the ends of large results."""

from collections import Counter
from collections.abc import Iterator

from cachetui.analysis.advice.changes import CapResults, DropTools
from cachetui.analysis.advice.steps import Step, Stream
from cachetui.analysis.profile.arrivals import appended_by, share_of
from cachetui.analysis.profile.idle_tools import idle_tools
from cachetui.analysis.profile.shares import Heading, Share
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import IDLE_TURNS, LARGE_RESULT, LONG_CARRY, RESULT_CAP
from cachetui.providers.blocks import Block


def options_to_slim(stream: Stream, findings: Findings) -> Iterator[DropTools | CapResults]:
    """Notes on the steps what each would take out."""
    if len(stream.steps) >= IDLE_TURNS and _note_idle_tools(stream, findings):
        yield DropTools()
    if len(stream.steps) >= LONG_CARRY and _note_large_results(stream, findings):
        yield CapResults()


def _note_idle_tools(stream: Stream, findings: Findings) -> bool:
    by_tools: dict[int, list[Step]] = {}
    for step in stream.steps:
        if (prompt := step.turn.prompt) and prompt.head.tools.depth:
            by_tools.setdefault(prompt.head.tools.key, []).append(step)
    if sum(map(len, by_tools.values())) < IDLE_TURNS or not idle_tools(findings):
        return False
    declared: dict[int, Share] = {}  # by digest
    turns: Counter[int] = Counter()
    chains = {key: findings.tree.chain(findings.tree[key]) for key in by_tools}
    for key, steps in by_tools.items():
        for block in chains[key]:
            if block.digest not in declared:
                declared[block.digest] = share_of(block, steps[0].turn)
            turns[declared[block.digest].tool] += len(steps)
    idle = {tool for tool in idle_tools(findings) if turns[tool] >= IDLE_TURNS}
    if stream.sender.client:  # its user can turn off an MCP server, but not one tool
        needed = {0} | {share.target for share in declared.values() if share.tool not in idle}
        idle = {share.tool for share in declared.values() if share.target not in needed}
    for key, steps in by_tools.items():
        _note_dropped(steps, [block for block in chains[key] if declared[block.digest].tool in idle])
    stream.idle_tools = list({share.tool: share for share in declared.values() if share.tool in idle}.values())
    return any(step.idle for step in stream.steps)


def _note_dropped(steps: list[Step], blocks: list[Block]) -> None:
    """The shortest prompt is the best measure of its tools. None may become too short to cache."""
    shortest = min(steps, key=lambda step: step.size)
    assert shortest.turn.prompt
    tokens = sum(block.size for block in blocks) * shortest.size // shortest.turn.prompt.weight
    least_cached = min((step.turn.cached for step in steps if step.turn.cached), default=shortest.size)
    if least_cached - tokens >= shortest.turn.rules.minimum:
        for step in steps:
            step.idle = tokens


def _note_large_results(stream: Stream, findings: Findings) -> bool:
    """Whatever a prompt has lost is taken to be of their ends, so that no saving is on text that was gone."""
    is_worth_it = False
    for steps in stream.conversations:
        carrying: dict[int, tuple[int, int]] = {}  # by turn: the tokens over the cap, and the turns since a large one
        for step in steps:
            turn, baseline = step.turn, step.turn.baseline
            if not (baseline and turn.continues):
                continue
            growth = step.size - baseline.bill.prompt
            if growth <= RESULT_CAP and baseline.id not in carrying:
                continue
            carried, turns = carrying.get(baseline.id, (0, 0))
            step.carried = max(0, carried + min(0, growth))
            turns = turns + 1 if turns and step.carried else 0
            if growth > RESULT_CAP and not (turn.bill.looped or baseline.bill.looped):
                results = [each for each in appended_by(turn, findings.tree) if each.heading is Heading.RESULTS]
                over = [each for each in results if each.tokens > RESULT_CAP]
                step.excess = round(sum(each.tokens - RESULT_CAP for each in over))
                stream.large_results += over
                turns = turns or any(each.tokens >= LARGE_RESULT for each in over)
            if step.carried or step.excess:
                carrying[turn.id] = step.carried + step.excess, turns
            is_worth_it |= turns >= LONG_CARRY
    return is_worth_it
