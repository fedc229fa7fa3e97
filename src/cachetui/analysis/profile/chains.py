"""Prompts as chains of pieces, on which a turn's bill is noted at once however long they are."""

from collections.abc import Iterable

from msgspec import Struct

from cachetui.analysis.profile.shares import Share


class Link(Struct, eq=False):
    """A piece at one place in a prompt. It stands for all up to there, and prompts share their common links."""

    share: Share
    parent: "Link"
    jump: "Link"  # an earlier link, so chosen that any is reached in a logarithmic number of steps
    depth: int
    end: float  # the units up to here
    # For this link and all before it, until they are settled:
    price: float = 0  # US dollars a unit
    billed: float = 0  # tokens a unit
    turns: int = 0

    def __repr__(self) -> str:
        return f"<Link {self.depth}>"  # the default would follow every parent

    @property
    def shares(self) -> list[Share]:
        """From the front."""
        shares, link = [], self
        while link.depth:
            shares.append(link.share)
            link = link.parent
        return shares[::-1]


Links = list[Link]  # the last of each chain of one prompt, in order


class Chains:
    def __init__(self) -> None:
        self.empty = Link(None, None, None, 0, 0)  # type: ignore[arg-type]
        self.empty.parent = self.empty.jump = self.empty
        self._links: list[Link] = []
        self._measured = 0

    def extend(self, link: Link, shares: Iterable[Share]) -> Link:
        """Returns the last link."""
        for share in shares:
            near = link.jump
            jump = near.jump if link.depth - near.depth == near.depth - near.jump.depth else link
            link = Link(share, link, jump, link.depth + 1, link.end + share.units)
            self._links.append(link)
        return link

    def measure(self) -> None:
        """Takes in the sizes that the newest pieces have been given since they were linked."""
        for link in self._links[self._measured :]:
            link.end = link.parent.end + link.share.units
        self._measured = len(self._links)

    def settle(self) -> None:
        for link in reversed(self._links):
            share, parent = link.share, link.parent
            share.cost += link.price * share.units
            share.billed += link.billed * share.units
            share.turns += link.turns
            parent.price += link.price
            parent.billed += link.billed
            parent.turns += link.turns


def carry(links: Links, price: float, scale: float) -> None:
    """One turn sends these chains whole."""
    for link in links:
        if link.depth:
            link.price += price
            link.billed += scale
            link.turns += 1


def add_to_price(links: Links, units: float, price: float) -> None:
    """Of the first `units` of these chains, taken end to end."""
    for link in links:
        if units <= 0:
            return
        if link.end > units:
            while link.parent.end >= units:
                link = link.jump if link.jump.end >= units else link.parent
            link.share.cost += price * (units - link.parent.end)
            link.parent.price += price
            return
        link.price += price
        units -= link.end
