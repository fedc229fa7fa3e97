"""A pi session is a tree. Each entry ends a branch, which holds all that a call made from there would send."""

from msgspec import Struct, field
from msgspec.structs import replace

from cachetui.ingest.exchange import Body
from cachetui.ingest.formats.agents.pi_lines import Message
from cachetui.ingest.formats.agents.pi_requests import History, Preamble, Said, rebuild


class LastCall(Struct, frozen=True, gc=False):
    key: str
    provider: str
    model: str
    level: str | None  # of thinking
    sender: "Branch"


class Branch(Struct, frozen=True, gc=False):
    history: History = field(default_factory=History)  # shared with the branches that grow from this one
    length: int = 0  # how much of it is this one's
    first: Preamble | None = None
    latest: Preamble | None = None
    level: str | None = None
    last_call: LastCall | None = None
    # Since that call:
    brought: bytes = b""
    compacted: bool = False

    @property
    def said(self) -> list[Said]:
        return self.history.said[: self.length]

    def request(self, model: str) -> Body | None:
        if self.first and self.latest:
            return rebuild(model, self.first, self.latest, self.history, self.length)
        return None

    def after(self, said: Said) -> "Branch":
        branch = self
        if said.message.role == "system":
            branch = replace(self, latest=(self.latest or Preamble()).patched(said.message))
            if not self.first:
                return replace(branch, first=branch.latest)
        history = self.history if len(self.history.said) == self.length else History(self.said)
        history.said.append(said)
        return replace(branch, history=history, length=self.length + 1, brought=self.brought + said.pieces)

    def after_compaction(self, summary: Said, first_line_kept: int, checkpoint: Message | None) -> "Branch":
        recent = (said for said in self.said if said.line >= first_line_kept and said.message.role != "system")
        kept = [replace(summary, line=0), *recent]  # a later compaction never keeps the summary
        preamble = Preamble().patched(checkpoint) if checkpoint else self.latest
        brought = b"".join(said.pieces for said in kept)
        return Branch(History(kept), len(kept), preamble, preamble, self.level, self.last_call, brought, compacted=True)

    def after_edit(self, line: int, replacement: Message | str | None) -> "Branch":
        if replacement is None:
            kept = [said for said in self.said if said.line != line]
        else:
            kept = [said.edited(replacement) if said.line == line else said for said in self.said]
        return replace(self, history=History(kept), length=len(kept))
