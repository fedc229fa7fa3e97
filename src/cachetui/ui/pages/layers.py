"""Layers: the prompt block by block."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from cachetui.analysis.cache.entries import Entry
from cachetui.analysis.diff.texts import Texts, name_of, readable, text_of
from cachetui.analysis.summary.volatility import change_rates
from cachetui.analysis.turn import Turn
from cachetui.display import countdown, dollars, keep_the_end, shorten, tokens
from cachetui.providers.blocks import Item, Kind
from cachetui.report.styled import line
from cachetui.ui.canvas import spread
from cachetui.ui.pages.page import FullText, Page, Row, View, name
from cachetui.ui.pages.strip import billed_as, billed_weights

_PATH_WIDTH = 24
_GIST_KEYS = ("content", "input", "output", "description", "thinking")


def layers(view: View) -> Page:
    page, turn = Page(view.width), view.turn
    if turn is None:
        return page
    if turn.prompt is None:
        page.say(("The log does not hold this request. Why shows where its read ended.", "muted"))
        return page
    page.cursor = 0
    prompt, tree, inspection = turn.prompt, view.findings.tree, view.inspection
    texts = inspection.new if inspection else Texts(turn, view.findings.library)
    ends, rates = billed_weights(turn, prompt, tree), change_rates(turn, view.findings)
    divergence = (inspection.overlap.layer, inspection.overlap.index) if inspection else None
    per_byte, read_drawn = turn.bill.prompt / max(prompt.weight, 1), not turn.bill.read
    cache, read_ended = view.findings.cache_now(), f"the read ended here, after {turn.bill.read:,} tokens"
    page.add(line((f"   {'block':<{_PATH_WIDTH}} tokens changes", "muted")))
    for layer, blocks in enumerate(prompt.layers(tree)):
        for index, block in enumerate([*blocks, None]):
            weight = prompt.head.weights[layer] + block.weight if block else 0
            if block and not read_drawn and weight > ends[0]:
                read_drawn = True
                _rule(page, read_ended, "read")
            if divergence == (layer, index) and view.baseline:
                _rule(page, f"✗ diverges here from {name(view.baseline)}", "break")
            if block:
                item, marked = texts.item(layer, block), any(marker.block == block.key for marker in prompt.markers)
                start = partial(
                    _block, item, billed_as(weight, ends), marked, block.size * per_byte, rates[layer][index]
                )
                entry = _countdown(view, turn, cache.entry_at(prompt, layer, block.key), marked)
                row = partial(_row, start, entry, view.width)
                page.rows.append(Row(row, FullText(item.path, partial(readable, item.value))))
    if not read_drawn:
        _rule(page, read_ended, "read")
    return page


def _rule(page: Page, words: str, style: str) -> None:
    if not page.cursor or style == "break":
        page.cursor = len(page.rows)
    page.rows.append(Row(line((f"── {words} ".ljust(page.width, "─"), style)), is_stop=True))


def _row(start: Callable[[], Text], entry: Callable[[], Text], width: int) -> Text:
    return spread(start(), entry(), width)


def _block(item: Item, billed: tuple[str, str], marked: bool, size: float, rate: float | None) -> Text:
    path = keep_the_end(item.path, _PATH_WIDTH)
    kind = item.role if item.kind.is_text else item.kind.name.lower().replace("_", " ")
    content = "" if item.kind in (Kind.IMAGE, Kind.TOOL) else text_of(item.value, indent=False)
    if item.kind is not Kind.IMAGE and isinstance(item.value, dict):
        gist = next((item.value[key] for key in _GIST_KEYS if item.value.get(key)), None)
        content = text_of(gist, indent=False) if gist else content
    return line(
        billed,
        ("◆" if marked else " ", "strong"),
        f" {path:<{_PATH_WIDTH}} {'~' + tokens(size):>6} ",
        (f"{'' if rate is None else f'{rate:.0%}':>7}", "break" if rate else "muted"),
        (f"  {kind} ", "accent"),
        (f"{tool} " if (tool := name_of(item)) else "", "strong"),
        (shorten(content, 200), "muted"),
    )


def _countdown(view: View, turn: Turn, entry: Entry | None, marked: bool) -> Callable[[], Text]:
    """Of the entry that ends at a block. In an archive: what was left of it when the turn was sent."""
    clock = view.clock
    if entry is None:
        return Text
    if clock:
        expires = entry.touched and entry.touched + entry.lifetime
        return lambda: _time_left(turn, entry, expires - clock()) if expires else Text()
    if turn.hit and turn.hit.weight == entry.weight and turn.idle is not None:
        return partial(_time_left, turn, turn.hit, turn.hit.lifetime - turn.idle)
    return partial(_time_left, turn, entry, entry.lifetime) if marked else Text


def _time_left(turn: Turn, entry: Entry, left: float) -> Text:
    if left <= 0:
        return line(("expired", "muted"))
    price = turn.lapse_cost(entry.tokens)
    lapse = f" lapse {dollars(price)}" if price else ""
    return line((countdown(min(left, entry.lifetime)), "good"), (lapse, "muted"))
