"""What a call to a self-hosted server wanted of its cache."""

from msgspec import Struct

from cachetui.analysis.cache.lru import Stretch


class Reuse(Struct, frozen=True, gc=False):
    tokens: int  # that a cache of no limit would have read
    stretches: tuple[Stretch, ...]  # where the cache had last used them
    held: int  # the most that the server had shown it can hold
    has_read: bool  # anything at all, in this call or before it
    edge: int | None = None  # the depth at which a read broke off. If it was evicted, that is the size of the cache
    at_the_last_edge: bool = False

    def at(self, position: int) -> Stretch | None:
        return next((stretch for stretch in self.stretches if position < stretch.end), None)

    @property
    def depth(self) -> int:
        """The least cache that keeps all of it."""
        return self.stretches[-1].depth(self.stretches[-1].end) if self.stretches else 0
