"""A prompt on one line: its layers, its markers, where it diverges and how far it was read."""

from rich.text import Text

from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.turn import Turn
from cachetui.providers.call import LAYERS
from cachetui.report.styled import line
from cachetui.ui.bars import READ, UNCACHED, WRITE

_NARROWEST = 3


def billed_weights(turn: Turn, prompt: Prompt, tree: Tree) -> tuple[float, float]:
    """The weights at which the read and the write ended."""
    bill = turn.bill
    cached = bill.read + bill.write
    written_to = (
        prompt.marked_weight(tree) if cached and prompt.markers else prompt.weight * cached / (bill.prompt or 1)
    )
    if turn.hit and turn.hit.explains(bill.read):
        return turn.hit.weight, written_to
    return written_to * bill.read / (cached or 1), written_to


def billed_as(weight: float, ends: tuple[float, float]) -> tuple[str, str]:
    return READ if weight <= ends[0] else WRITE if weight <= ends[1] else UNCACHED


def strip(turn: Turn, prompt: Prompt, tree: Tree, width: int, divergence: tuple[int, float] | None) -> Text:
    """`divergence` is a layer and a weight."""
    ends = billed_weights(turn, prompt, tree)
    layers = [layer for layer in range(len(LAYERS)) if prompt.end_of(layer).weight]
    spare = max(0, width - sum(len(LAYERS[layer]) + 2 + _NARROWEST for layer in layers))
    text = Text()
    for layer in layers:
        start, weight = prompt.head.weights[layer], prompt.end_of(layer).weight
        count = _NARROWEST + spare * weight // prompt.weight
        cells = [billed_as(start + weight * (cell + 0.5) / count, ends) for cell in range(count)]
        marks: list[tuple[float, tuple[str, str]]] = [
            (prompt.weight_at(marker, tree), ("◆", "strong")) for marker in prompt.markers if marker.layer == layer
        ]
        if divergence and divergence[0] == layer:
            marks.append((divergence[1], ("✗", "break")))
        for at, mark in marks:
            cells[min(count - 1, max(0, int((at - start) * count / weight)))] = mark
        text += line((f"{'│' if text else ''}{LAYERS[layer]} ", "muted"), *cells)
    return text
