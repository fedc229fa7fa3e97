"""Server: the hit rate at each size of a self-hosted cache, beside the server's own figures."""

from functools import lru_cache

from cachetui.analysis.summary.capacity import capacity_of
from cachetui.report.server_report import server_lines, server_title
from cachetui.ui.pages.page import Page, View

_capacity = lru_cache(maxsize=1)(capacity_of)  # the metrics change far more often than the log


def server(view: View) -> Page:
    page, capacity = Page(view.width), _capacity(view.period)
    page.say((server_title(capacity, view.reading), "strong"))
    page.add(*server_lines(capacity, view.reading, view.width))
    return page
