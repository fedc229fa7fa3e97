"""Prompts as chains of pieces, on which a turn's bill is noted at once however long they are."""

from cachetui.analysis.profile.shares import Share

EMPTY = 0  # the link in front of every chain
Links = list[int]  # the chains of one prompt, in order


class Chains:
    """A link is a piece at one place in a prompt, and stands for all up to there. Prompts share their common links.

    What is charged to a link holds for all before it too, and reaches their shares in `settle`.
    """

    def __init__(self) -> None:
        self.ends = [0.0]  # the units up to each link
        self._shares: list[Share] = [None]  # type: ignore[list-item]
        self._parents = [EMPTY]
        self._jumps = [EMPTY]  # to an earlier link, so laid that any is reached in a logarithmic number of steps
        self._depths = [0]
        self._prices = [0.0]  # US dollars a unit
        self._billed = [0.0]  # tokens a unit
        self._turns = [0]

    def extend(self, link: int, share: Share) -> int:
        jumps, depths = self._jumps, self._depths
        near = jumps[link]
        far = jumps[near]
        jumps.append(far if depths[link] - depths[near] == depths[near] - depths[far] else link)
        depths.append(depths[link] + 1)
        self.ends.append(self.ends[link] + share.units)
        self._shares.append(share)
        self._parents.append(link)
        self._prices.append(0.0)
        self._billed.append(0.0)
        self._turns.append(0)
        return len(jumps) - 1

    def measure(self, first: int) -> None:
        """Takes in the sizes of the pieces from this link on, once they are known."""
        ends, parents, shares = self.ends, self._parents, self._shares
        for link in range(first, len(ends)):
            ends[link] = ends[parents[link]] + shares[link].units

    def units(self, links: Links) -> float:
        return sum(map(self.ends.__getitem__, links))

    def shares(self, link: int) -> list[Share]:
        """From the front."""
        shares = []
        while link:
            shares.append(self._shares[link])
            link = self._parents[link]
        return shares[::-1]

    def carry(self, links: Links, price: float, scale: float) -> None:
        """One turn sends these chains whole."""
        for link in links:
            self._prices[link] += price
            self._billed[link] += scale
            self._turns[link] += 1

    def charge(self, links: Links, units: float, price: float) -> None:
        """Adds to the price of the first `units` of these chains, taken end to end."""
        ends, parents, jumps = self.ends, self._parents, self._jumps
        for link in links:
            if units <= 0:
                return
            if ends[link] > units:
                while ends[parents[link]] >= units:
                    link = jumps[link] if ends[jumps[link]] >= units else parents[link]
                self._shares[link].cost += price * (units - ends[parents[link]])
                self._prices[parents[link]] += price
                return
            self._prices[link] += price
            units -= ends[link]

    def settle(self) -> None:
        prices, billed, turns = self._prices, self._billed, self._turns
        for link in range(len(turns) - 1, EMPTY, -1):
            share, parent = self._shares[link], self._parents[link]
            share.cost += prices[link] * share.units
            share.billed += billed[link] * share.units
            share.turns += turns[link]
            prices[parent] += prices[link]
            billed[parent] += billed[link]
            turns[parent] += turns[link]
