"""Notes: lines and files that could not be read, and what the logs leave out."""

from cachetui.explain.notes import failed_calls, notes
from cachetui.ui.pages.page import Page, View

_SHOWN = 500


def problems(view: View) -> Page:
    page, found = Page(view.width), view.findings.problems
    for problem in found[:_SHOWN]:
        page.say(("! ", "break"), str(problem))
    if len(found) > _SHOWN:
        page.say((f"… and {len(found) - _SHOWN:,} more, which `cachetui report --json` lists.", "muted"))
    for failure in failed_calls(view.findings):
        page.say(("Failed: ", "strong"), failure)
    for note in notes(view.findings):
        page.say(note)
    if not page.rows:
        page.say(("Every line was read.", "good"))
    return page
