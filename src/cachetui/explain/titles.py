"""Names for conversations. They come from prompts, so they are reread when shown and never stored."""

import re
from contextlib import suppress
from typing import NamedTuple

from cachetui.analysis.diff.texts import Texts, text_of
from cachetui.analysis.prompt import Tree
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Conversation, Turn
from cachetui.display import shorten
from cachetui.errors import UnreadableError
from cachetui.ingest.library import Library
from cachetui.ingest.tags import Tags
from cachetui.providers.call import MESSAGES, SYSTEM

_REMINDER = re.compile(r"\s*<system-reminder>")
_TAG = re.compile(r"</?[\w-]+>")
_LENGTH = 120
_WHAT = ("agent", "workflow", "function", "trace_name", "feature", "service")


class Title(NamedTuple):
    name: str
    project: str = ""

    def short(self, length: int) -> str:
        return shorten(f"{self.project}: {self.name}" if self.project else self.name, length)


def title_of(conversation: Conversation, findings: Findings) -> Title:
    first, tree, library = findings.conversations[conversation][0], findings.tree, findings.library
    name = project = ""
    with suppress(UnreadableError):
        if (lineage := first.call.lineage) and lineage.client:
            name, project = library.label(first.call.file, lineage.agent or lineage.session)
            if lineage.agent == lineage.key:  # it shares its parent's file, and that label
                name = "subagent" if first.call.id else "side call"
        name = name or _from_prompt(first, tree, library)
    name = name or _from_tags(library.tags(first.call.tags), first.call.route.model)
    name = shorten(_TAG.sub(" ", name[: 8 * _LENGTH]), _LENGTH) or first.call.route.model or conversation.id
    return Title(name, "" if conversation.is_side else project)


def _from_tags(tags: Tags, model: str) -> str:
    """What made the calls, and for whom. A session comes last, as its id may be long."""
    what = next((tags[name] for name in _WHAT if name in tags), "")
    whose = [tags[name] for name in ("user", "session") if name in tags] or [tags.get("span", model)]
    return " · ".join(filter(None, (what, *whose)))


def _from_prompt(turn: Turn, tree: Tree, library: Library) -> str:
    if turn.prompt is None:
        return ""
    texts, head = Texts(turn, library), turn.prompt.head
    if turn.conversation.is_side and not head.tools.depth:
        asks_for_title = head.system.depth and "title" in text_of(texts.item(SYSTEM, head.system).value)[:300]
        return "title call" if asks_for_title else "side call"
    blocks = [block for block in tree.chain(turn.prompt.last) if not block.round and block.kind.is_text]
    items = (texts.item(MESSAGES, block) for block in reversed(blocks))
    asked = (text_of(item.value) for item in items if item.role == "user")
    return next((text for text in asked if not _REMINDER.match(text)), "")
