"""A row of the profile in words. None of this reads the log."""

from cachetui.analysis.profile import Row
from cachetui.analysis.profile.rows import KIND, LAYER
from cachetui.analysis.profile.shares import Heading
from cachetui.display import counted, dollars, tokens

_NOUNS = {
    Heading.RESULTS: "result",
    Heading.CALLS: "call",
    Heading.IMAGES: "image",
    Heading.UNLOGGED_PREAMBLE: "conversation",
}


def amount_of(row: Row) -> str:
    """Its cost, or the tokens billed for it where nothing has a price."""
    amount = dollars(row.cost) if row.whole.is_priced else tokens(row.billed)
    return f"~{amount}" if row.estimated and row.weight else amount


def size_of(row: Row) -> str:
    return f"~{tokens(row.tokens)}" if row.estimated else tokens(row.tokens)


def remark_on(row: Row) -> str:
    """The most telling first, so that it can be cut."""
    if row.level is None:
        return f"{tokens(row.billed)} tokens billed"
    if not row.carried:
        turns = counted(row.pieces, "turn")
        return f"{tokens(row.tokens)} tokens · {turns}" if row.tokens else turns
    carried = f"carried {counted(round(row.carried), 'turn')}"
    size = f"{size_of(row)} tokens"
    if row.pieces == 1:
        facts = [size, f"turn {row.largest.turn.number:,}", carried]
    elif row.level is LAYER:
        facts = [f"{tokens(row.billed)} tokens billed"]
    else:
        facts = [size, counted(row.pieces, _NOUNS.get(row.shares[0].heading, "piece")), f"{carried} on average"]
    if row.level is KIND and row.shares[0].heading is Heading.UNLOGGED_PREAMBLE:
        facts.insert(0, "not in the log")
    idle = "never called" if len(row.never_called) == row.pieces else spent_on_idle_tools(row)
    return " · ".join(filter(None, [idle, *facts]))


def spent_on_idle_tools(row: Row) -> str:
    idle = row.never_called
    if not idle:
        return ""
    count = len({share.tool for share in idle})
    billed = f"{tokens(sum(share.billed for share in idle))} tokens"
    spent = dollars(sum(share.cost for share in idle)) if row.cost else billed
    return f"{spent} on {counted(count, 'tool')} that {'was' if count == 1 else 'were'} never called"
