"""A pi session is a tree. Each entry ends a branch, which holds all that a call made from there would send."""

from msgspec import Struct
from msgspec.structs import replace

from cachetui.ingest.exchange import Body
from cachetui.ingest.formats.agents.pi_lines import Message
from cachetui.ingest.formats.agents.pi_requests import Preamble, Said, rebuild


class LastCall(Struct, frozen=True, gc=False):
    key: str
    provider: str
    model: str
    level: str | None  # of thinking
    sender: "Branch"


class Branch(Struct, frozen=True, gc=False):
    shared: list[Said] = []  # with the branches that grow from it, so only the first `length` are its own
    length: int = 0
    first: Preamble | None = None
    latest: Preamble | None = None
    level: str | None = None
    last_call: LastCall | None = None
    # Since that call:
    brought: bytes = b""
    compacted: bool = False

    @property
    def history(self) -> list[Said]:
        return self.shared[: self.length]

    def request(self, model: str) -> Body | None:
        return rebuild(model, self.first, self.latest, self.history) if self.first and self.latest else None

    def after(self, said: Said) -> "Branch":
        branch = self
        if said.message.role == "system":
            branch = replace(self, latest=(self.latest or Preamble()).patched(said.message))
            if not self.first:
                return replace(branch, first=branch.latest)
        shared = self.shared if len(self.shared) == self.length else self.history
        shared.append(said)
        return replace(branch, shared=shared, length=len(shared), brought=self.brought + said.pieces)

    def after_compaction(self, summary: Said, first_line_kept: int, checkpoint: Message | None) -> "Branch":
        recent = (said for said in self.history if said.line >= first_line_kept and said.message.role != "system")
        history = [Said(summary.message, 0, summary.pieces), *recent]  # a later compaction never keeps it
        preamble = Preamble().patched(checkpoint) if checkpoint else self.latest
        brought = b"".join(said.pieces for said in history)
        return Branch(history, len(history), preamble, preamble, self.level, self.last_call, brought, compacted=True)

    def after_edit(self, line: int, replacement: Message | str | None) -> "Branch":
        history = [said for said in self.history if said.line != line or replacement is not None]
        if replacement is not None:
            history = [said.edited(replacement) if said.line == line else said for said in history]
        return replace(self, shared=history, length=len(history))
