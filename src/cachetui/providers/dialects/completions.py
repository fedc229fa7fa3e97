"""A prompt in one piece: OpenAI's /v1/completions and llama.cpp's /completion."""

import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Raw
from msgspec.json import encode

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import Item, Kind, Section
from cachetui.providers.call import MESSAGES, SYSTEM, TOOLS
from cachetui.providers.dialects.dialect import Dialect, Settings, cut_tools

# What opens a speaker's turn, in the usual templates and in plain text.
_USER = (
    r"<\|im_start\|>user|<\|start_header_id\|>user|<start_of_turn>user|<\|start\|>user|<[|\uff5c][Uu]ser[|\uff5c]>"
    r"|\[INST\]|^(?:### )?(?:Q|Question|User|USER|Human|Instruction):"
)
_ASSISTANT = (
    r"<\|im_start\|>assistant\n?|<\|start_header_id\|>assistant<\|end_header_id\|>\n*|<start_of_turn>model\n?"
    r"|<\|start\|>assistant|<[|\uff5c][Aa]ssistant[|\uff5c]>|\[/INST\]"
    r"|^(?:### )?(?:A|Answer|Assistant|ASSISTANT|AI|Response):"
)
_CUE = re.compile(f"(?P<user>{_USER})|{_ASSISTANT}", re.MULTILINE)


def _text(prompt: Json) -> str:
    """Also where it is given as token ids, or as a batch of one."""
    if type(prompt) is list and len(prompt) == 1:
        prompt = prompt[0]
    return " ".join(map(str, prompt)) if type(prompt) is list else str(prompt)


@lru_cache(maxsize=1)  # it is asked for once for each layer
def _speeches(prompt: str) -> list[tuple[str, str]]:
    """Roles and texts. A prompt ends on the assistant's cue, which closes a block, so that the next only appends."""
    starts, roles = [0], ["system"]
    for cue in _CUE.finditer(prompt):
        role = "user" if cue["user"] else "assistant"
        if role != roles[-1] and (cue["user"] or roles[-1] == "user"):
            starts.append(cue.start() if cue["user"] else cue.end())
            roles.append(role)
    if len(roles) == 1:
        roles = ["user"]
    return [(role, prompt[a:b]) for role, (a, b) in zip(roles, pairwise([*starts, len(prompt)]), strict=True) if a < b]


def _cut(prompt: str) -> list[Item]:
    speeches = enumerate(_speeches(prompt))
    return [Item(f"[{index}]" if index else "", role, Kind.TEXT, text) for index, (role, text) in speeches]


def _cut_opening(prompt: str) -> list[Item]:
    return [item for item in _cut(prompt) if item.role == "system"]


def _cut_turns(prompt: str) -> list[Item]:
    return [item for item in _cut(prompt) if item.role != "system"]


class Completions(Dialect):
    name = "completions"

    def sections(self, body: Body) -> list[Section]:
        prompt = (Raw(encode(_text(body.prompt))),)
        return [
            Section(TOOLS, "tools", (), cut_tools),
            Section(SYSTEM, "prompt", prompt, _cut_opening),
            Section(MESSAGES, "prompt", prompt, _cut_turns),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        return {"cache_salt": (TOOLS, body.cache_salt)}
