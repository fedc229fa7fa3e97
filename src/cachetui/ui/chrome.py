"""The lines around the panes: the header, and what an empty list says."""

from rich.text import Text

from cachetui.display import keep_the_end
from cachetui.explain.gaps import why_not_judged
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import gauge
from cachetui.ui.canvas import spread
from cachetui.ui.scene import Scene


def header(source: str, scene: Scene | None, state: Text, width: int) -> Text:
    if scene is None or scene.update.progress is not None:
        progress = (scene.update.progress or 0) if scene else 0
        state = line((f"loading {progress:.0%} ", "write"), (gauge(progress, 6) if width >= 100 else "", "write"))
    parts = styled.summary_parts(scene.period) if scene and scene.update.findings.turns else []
    if scene and (count := len(scene.period.problems)):
        state += line((f" !{count:,}", "break"))
    start = line((" cachetui ", "badge"), " ") + state
    while len(parts) > 1 and start.cell_len + styled.summary(parts).cell_len + 2 > width:
        del parts[0]
    totals = styled.summary(parts) + Text(" ")
    room = width - start.cell_len - totals.cell_len - 4
    if room >= 8:
        start += line("  " if state else "", (keep_the_end(source, room), "muted"))
    return spread(start, totals, width)


def following_state(following: bool, unseen: int) -> Text:
    if following:
        return line(("● following", "good"))
    return line((f"‖ {unseen:,} new" if unseen else "‖ paused", "write"))


def why_empty(source: str, scene: Scene, *, follows: bool) -> list[str]:
    if scene.period.is_mostly_unlinked:
        return [why_not_judged(scene.period), "Press b for all turns."]
    if scene.period.turns:
        return ["No breaks here. Press b for all turns."]
    if scene.update.progress is not None:
        return []
    if scene.update.findings.turns:
        return ["No turn passes the filter.", "Press f to change it."]
    if not follows:
        return ["No turns found.", "Notes (6) says what was read."]
    return [
        f"Waiting for calls in {source}",
        "",
        "To log a program's calls there, run",
        "cachetui record -o DIR -- COMMAND",
    ]
