"""The keys. The footer shows a binding's description, and help and the command palette its tooltip."""

from textual.binding import Binding


def _key(keys: str, action: str, id: str, does: str, hint: str = "", shown_as: str | None = None) -> Binding:
    # With priority, a box has the focus before the next key is handled, however soon that comes.
    opens_a_box = id in ("search", "filter")
    return Binding(keys, action, hint, key_display=shown_as, tooltip=does, id=id, priority=opens_a_box)


TABS = ("Why", "Diff", "Layers", "Causes", "Advice", "Notes", "Profile", "Server")

LIST_KEYS = [
    _key("j,down", "step(1)", "down", "next row", "move", "j/k"),
    _key("k,up", "step(-1)", "up", "previous row"),
    _key("pagedown,space", "turn_page(1)", "page-down", "a page down"),
    _key("pageup", "turn_page(-1)", "page-up", "a page up"),
    _key("ctrl+d", "turn_page(0.5)", "half-down", "half a page down"),
    _key("ctrl+u", "turn_page(-0.5)", "half-up", "half a page up"),
    _key("g,home", "to_top", "top", "first row"),
    _key("G,end", "to_bottom", "bottom", "last row"),
    _key("enter", "screen.choose", "open", "open the row", "open", "enter"),
]
SCREEN_KEYS = [
    _key("right_square_bracket", "to_break(1)", "next-break", "next break", "break", "]/["),
    _key("left_square_bracket", "to_break(-1)", "previous-break", "previous break"),
    _key("b", "breaks_only", "breaks-only", "list breaks only, or all turns", "breaks only"),
    _key("t", "costliest_stretch", "costliest", "the costliest day, hour or minute; then the next", "costliest"),
    _key("greater_than_sign", "next_stretch(1)", "later", "a later stretch of the timeline", "time", "</>"),
    _key("less_than_sign", "next_stretch(-1)", "earlier", "an earlier stretch of the timeline"),
    _key("plus,equals_sign", "zoom_in", "zoom-in", "spread this stretch over the timeline", "zoom time", "+/-"),
    _key("minus", "zoom_out", "zoom-out", "undo that"),
    _key("o", "order", "order", "sort conversations by time, cost or loss", "sort"),
    _key("v", "group", "group", "group by project, model or a tag; then by the next", "group"),
    _key("f", "filter", "filter", "filter by KEY=VALUE, since=TIME and until=TIME", "filter"),
    _key("slash", "search", "search", "search text, ids, models and causes", "search"),
    _key("n", "search_on(1)", "next-match", "next match"),
    _key("N", "search_on(-1)", "previous-match", "previous match"),
    _key("F", "follow", "follow", "follow new turns, or pause", "follow"),
    _key("p", "pin", "pin", "pin this turn as the baseline, or unpin", "pin"),
    *(_key(str(at), f"tab('{tab}')", tab.lower(), f"show {tab}") for at, tab in enumerate(TABS, 1)),
    _key("l,right", "next_tab(1)", "next-tab", "next tab", "tab", "h/l"),
    _key("h,left", "next_tab(-1)", "previous-tab", "previous tab"),
    _key("full_stop", "to_difference(1)", "next-difference", "next difference", "difference", "./,"),
    _key("comma", "to_difference(-1)", "previous-difference", "previous difference"),
    _key("tab", "app.focus_next", "next-pane", "next pane", "pane", "tab"),
    _key("z", "zoom", "zoom", "give this half the whole screen, or undo that", "zoom"),
    _key("y", "copy", "copy", "copy the open tab", "copy"),
    _key("escape", "back", "back", "go back, or clear the filters", "back", "esc"),
    _key("question_mark,f1", "help", "help", "help", "help", "?"),
    _key("q", "app.quit", "quit", "quit (also ctrl+c)", "quit"),
]
ALL_KEYS = [*LIST_KEYS, *SCREEN_KEYS, _key("ctrl+p", "", "palette", "commands and themes", "palette")]
