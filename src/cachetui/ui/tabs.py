"""The row of tabs above the detail pane."""

from rich.text import Text
from textual import events

from cachetui.report.styled import line
from cachetui.ui.canvas import Bar
from cachetui.ui.detail import Detail

_ROOMY = 90  # cells, from which a rule runs between the tabs


class Tabs(Bar):
    def __init__(self, detail: Detail) -> None:
        super().__init__(self._tabs, id="tabs")
        self._detail = detail

    def _labels(self, width: int) -> dict[str, Text]:
        count = len(self._detail.view.findings.problems) if self._detail.view else 0
        labels = {}
        for number, tab in enumerate(self._detail.tabs, 1):
            name = f"{tab} ({count:,})" if tab == "Notes" and count else tab
            is_open = tab == self._detail.tab
            label = line((f" {number} {name} ", "badge")) if is_open else line((f" {number} ", "muted"), f"{name} ")
            labels[tab] = self._rule(1 if width >= _ROOMY else 0) + label
        return labels

    def _rule(self, length: int) -> Text:
        return line(("─" * length, "accent" if self._detail.has_focus else "muted"))

    def _tabs(self, width: int) -> Text:
        text = Text().join(self._labels(width).values())
        return text + self._rule(width - text.cell_len)

    def on_click(self, event: events.Click) -> None:
        edge = 0
        for tab, label in self._labels(self.size.width).items():
            edge += label.cell_len
            if event.x < edge:
                self._detail.show(tab=tab)
                self.refresh()
                return
