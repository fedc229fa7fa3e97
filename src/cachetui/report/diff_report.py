"""Where two requests part."""

from collections.abc import Iterator

from msgspec.structs import replace
from rich.text import Text

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import Inspection, as_difference
from cachetui.analysis.verdict.causes import LAYER_CHANGED, fix
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import counted
from cachetui.providers.call import MESSAGES
from cachetui.report import styled
from cachetui.report.styled import line

_LATER_SHOWN = 5


def diff_report(inspection: Inspection, width: int) -> tuple[bool, list[Text]]:
    """Whether the second request breaks the first one's prefix, and the lines that show it."""
    overlap, settings = inspection.overlap, inspection.setting_changes()
    shorter = overlap.layer == MESSAGES and overlap.at_divergence()[1] is None
    differences = [] if shorter else [difference for difference in inspection.differences() if not difference.in_echo]
    lines = []
    for change in settings:
        effect = "the cache depends on it" if change.costs_the_cache else "the cache may depend on it"
        lines += [line((f"setting: {change.path}", "break"), (f"  {effect}", "muted"))]
        lines += styled.difference_lines(as_difference(change), width)[:2]
    if differences:
        lines += _differences(inspection, differences, width)
    else:
        extra = len(overlap.new[MESSAGES]) - len(overlap.old[MESSAGES])
        how = f"the second has {counted(abs(extra), 'block')} {'more' if extra > 0 else 'fewer'} at its end"
        lines.append(line(("The prompts do not diverge", "good"), f": {how if extra else 'they are the same'}."))
    return bool(differences) or any(change.costs_the_cache for change in settings), lines


def _differences(inspection: Inspection, differences: list[Difference], width: int) -> Iterator[Text]:
    for number, difference in enumerate(differences[: 1 + _LATER_SHOWN]):
        spot = difference.spot
        reason = Reason(LAYER_CHANGED[difference.layer], path=spot.path, pattern=spot.pattern)
        label = f"Later, {reason.label}" if number else reason.label
        yield line((label, "break"), f"  {styled.place(difference)}")
        yield from styled.difference_lines(difference, width)
        if not number:
            yield line(("Fix: ", "strong"), fix(replace(inspection.turn, continues=True), reason, difference))
    if len(differences) > 1 + _LATER_SHOWN:
        yield line(("… and more.", "muted"))
