"""Which differences stand between a prompt and its cache, so that mending one does not uncover the next."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.hunks import hunks
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.prompt import Prompt
from cachetui.providers.call import MESSAGES, TOOLS
from cachetui.providers.samples import LONG

_MOST = 4


def obstacles(differences: Iterable[Difference], overlap: Overlap, old: Prompt) -> list[Difference]:
    """The first difference, and each other fault with unchanged text behind it."""
    found: list[Difference] = []
    for difference in _one_by_one(differences):
        if not found:
            found.append(difference)
        elif not any(_is_the_same_fault(difference, known) for known in found):
            # A marker stands on a whole block, so all in it has to stay the same.
            in_a_marked_block = (
                old.markers and difference.layer != MESSAGES and difference.spot.path == found[-1].spot.path
            )
            is_a_marked_note = difference.is_a_closing_note and old.markers and old.markers[-1].block == old.last.key
            unchanged = difference.spot.same_behind + _resent_behind(difference, overlap)
            if in_a_marked_block or is_a_marked_note or unchanged >= LONG:
                found.append(difference)
        if len(found) == _MOST:
            break
    return found


def _one_by_one(differences: Iterable[Difference]) -> Iterator[Difference]:
    return (replace(difference, spot=spot) for difference in differences for spot in hunks(difference.spot))


def _is_the_same_fault(one: Difference, other: Difference) -> bool:
    """One fault can touch many blocks. In one text, though, each value that varies is put there by other code."""
    if one.layer == other.layer == TOOLS and one.spot.byte is None and other.spot.byte is None:
        return True  # another list of tools
    in_one_text = one.spot.path == other.spot.path and one.spot.is_a_value
    return one.layer == other.layer and one.spot.pattern == other.spot.pattern and not in_one_text


def _resent_behind(difference: Difference, overlap: Overlap) -> int:
    own, *later = forks = overlap.forks[difference.layer :]
    old = {block.digest for fork in forks for block in fork.gone}
    behind = [own.come[max(0, difference.depth - own.same.depth) :], *(fork.come for fork in later)]
    moved = sum(block.size for blocks in behind for block in blocks if block.digest in old)
    return moved + sum(fork.same.weight for fork in later)
