"""The lines around the panes: header, headings and key hints."""

from rich.text import Text

from cachetui.engine.live import Update
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import LEGEND, gauge
from cachetui.ui.canvas import spread

_ALWAYS = [("?", "help"), ("q", "quit")]
_HINTS = {
    "conversations": [("j/k", "choose"), ("enter", "its turns"), ("esc", "all"), ("tab", "pane")],
    "turns": [
        ("j/k", "step"),
        ("]/[", "break"),
        ("1-6", "tabs"),
        ("/", "search"),
        ("F", "follow"),
        ("b", "breaks only"),
    ],
    "detail": [("j/k", "move"), ("enter", "open"), ("esc", "back"), ("z", "zoom"), ("y", "copy")],
}
_MORE = [("p", "pin"), ("y", "copy"), ("z", "zoom"), ("tab", "pane"), ("^p", "palette")]


def header(source: str, update: Update | None, state: Text, width: int) -> Text:
    if update is None or update.progress is not None:
        progress = update.progress or 0 if update else 0
        state = line((f"loading {progress:.0%} ", "write"), (gauge(progress, 6) * (width >= 100), "write"))
    parts = styled.summary_parts(update.findings) if update and update.findings.turns else []
    if update and (count := len(update.findings.problems)):
        state += line((f" !{count:,}", "break"))
    start = line((" cachetui ", "badge"), " ") + state
    while len(parts) > 1 and start.cell_len + styled.summary(parts).cell_len + 2 > width:
        del parts[0]
    totals = styled.summary(parts) + Text(" ")
    room = width - start.cell_len - totals.cell_len - 4
    if room >= 8:
        start += line("  " if state else "", (source if len(source) <= room else f"…{source[1 - room :]}", "muted"))
    return spread(start, totals, width)


def following_state(following: bool, unseen: int) -> Text:
    if following:
        return line(("● following", "good"))
    return line((f"‖ {unseen:,} new" if unseen else "‖ paused", "write"))


def heading(title: str, focused: bool, filtered: str = "") -> Text:
    return line((f" {title} ", "accent" if focused else "muted"), (f" {filtered} " * bool(filtered), "badge"))


def turns_heading(focused: bool, filtered: str, width: int) -> Text:
    left = heading("Turns", focused, filtered)
    return spread(left, LEGEND + Text(" "), width) if left.cell_len + LEGEND.cell_len + 2 <= width else left


def why_empty(source: str, update: Update, *, follows: bool) -> list[str]:
    if update.findings.turns:
        return ["No breaks here. Press b for all turns."]
    if update.progress is not None:
        return []
    if not follows:
        return ["No turns found.", "Notes (6) says what was read."]
    return [
        f"Waiting for calls in {source}",
        "",
        "To log a program's calls there, run",
        "cachetui record -o DIR -- COMMAND",
    ]


def hints(pane: str, on_diff: bool, follows: bool, width: int) -> Text:
    wanted = [hint for hint in _HINTS.get(pane, _HINTS["turns"]) if follows or hint[0] != "F"]
    wanted[1:1] = [("./,", "difference")] * on_diff
    wanted += [hint for hint in _MORE if hint not in wanted]

    def draw(pairs: list[tuple[str, str]]) -> Text:
        return line(*(part for key, does in pairs for part in ((f" {key} ", "accent"), (f"{does} ", "muted"))))

    while wanted and draw(wanted + _ALWAYS).cell_len > width:
        wanted.pop()
    return draw(wanted + _ALWAYS)
