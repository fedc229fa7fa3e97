"""The keys of the main screen. Help and the command palette are made from this list."""

from textual.binding import Binding, BindingType

from cachetui.ui.detail import PAGES

KEYS: list[BindingType] = [
    Binding("right_square_bracket", "to_break(1)", "next break", id="next-break"),
    Binding("left_square_bracket", "to_break(-1)", "previous break", id="previous-break"),
    Binding("b", "breaks_only", "list breaks only, or all turns", id="breaks-only"),
    # With priority, the box has the focus before the next key is handled, however soon that comes.
    Binding("slash", "search", "search text, ids, models and causes", id="search", priority=True),
    Binding("n", "search_on(1)", "next match", id="next-match"),
    Binding("N", "search_on(-1)", "previous match", id="previous-match"),
    Binding("F", "follow", "follow new turns, or pause", id="follow"),
    Binding("p", "pin", "pin this turn as the baseline, or unpin", id="pin"),
    *(Binding(str(number), f"tab('{tab}')", f"show {tab}", id=tab.lower()) for number, tab in enumerate(PAGES, 1)),
    Binding("l,right", "next_tab(1)", "next tab", id="next-tab"),
    Binding("h,left", "next_tab(-1)", "previous tab", id="previous-tab"),
    Binding("full_stop", "to_difference(1)", "next difference", id="next-difference"),
    Binding("comma", "to_difference(-1)", "previous difference", id="previous-difference"),
    Binding("tab", "app.focus_next", "next pane", id="next-pane"),
    Binding("z", "zoom", "give this half the whole screen, or undo that", id="zoom"),
    Binding("y", "copy", "copy the open tab", id="copy"),
    Binding("escape", "back", "go back, or clear the filter", id="back"),
    Binding("question_mark,f1", "help", "help", id="help"),
    Binding("q", "app.quit", "quit (also ctrl+c)", id="quit"),
]
