"""What tokens cost: at one moment, and over time."""

from msgspec import Struct

from cachetui.providers.call import Usage

HALF_HOUR = 1800  # off-peak prices begin on the hour or the half hour
MODALITIES = frozenset({"audio", "image", "video"})  # that may have prices of their own


class Rates(Struct, frozen=True, gc=False, array_like=True, cache_hash=True):
    """US dollars for one token, search or request."""

    input: float
    output: float
    read: float
    write: float
    write_long: float
    search: float | None = None  # a fee is None where it is not known
    file_search: float | None = None
    request: float = 0
    one_search_fee: bool = False  # however many searches a call makes
    media: tuple[tuple[str, float], ...] = ()  # what a token costs above one of text, as `Usage.media` names them

    def prompt_cost(self, read: float, write: float, write_long: float, uncached: float) -> float:
        written = (write - write_long) * self.write + write_long * self.write_long
        return read * self.read + written + uncached * self.input

    def cost(self, usage: Usage) -> float:
        """Of one call, without the fees that are not known."""
        cost = self.prompt_cost(usage.read, usage.write, usage.write_long, usage.uncached)
        cost += usage.output * self.output + self.request
        if usage.searches or usage.file_searches:
            searches = min(usage.searches, 1) if self.one_search_fee else usage.searches
            cost += searches * (self.search or 0) + usage.file_searches * (self.file_search or 0)
        if usage.media:
            premiums = dict(self.media)
            cost += sum(count * premiums.get(name, 0) for name, count in usage.media)
        return cost

    def covers(self, usage: Usage) -> bool:
        """Whether every fee that the call incurred is known."""
        if usage.searches and self.search is None:
            return False
        return not usage.file_searches or self.file_search is not None

    def surcharge(self, usage: Usage, lost: int) -> float:
        """What the first `lost` tokens behind the read cost above the read price. Long writes come first."""
        write = min(lost, usage.write)
        return self.prompt_cost(0, write, min(write, usage.write_long), lost - write) - lost * self.read


class Tiers(Struct, frozen=True, gc=False, array_like=True):
    limits: tuple[int, ...]  # the largest prompt of each tier but the last
    rates: tuple[Rates, ...]


class Schedule(Struct, frozen=True, gc=False, array_like=True):
    """A route's prices at all times."""

    starts: tuple[float, ...] = ()  # when a new price list came in
    days: tuple[tuple[Tiers | None, ...], ...] = ((None,),)  # under each list: for the day, or for each half hour
    flat: Rates | None = None  # where neither time nor size matters
