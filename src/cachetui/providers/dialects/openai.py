"""What OpenAI's Chat Completions and Responses have in common."""

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import lifetime_of
from cachetui.providers.call import SUSPECT, TOOLS
from cachetui.providers.dialects.dialect import Dialect, Settings, unless
from cachetui.providers.shapes import member

PLAIN_TEXT = {"type": "text"}
USUAL_VERBOSITY = "medium"


class OpenAI(Dialect):
    """Many servers speak these, so most settings are only suspects. The rules say which of them OpenAI keys on."""

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        return {
            "prompt_cache_key": (TOOLS, body.prompt_cache_key),
            "cache_salt": (TOOLS, body.cache_salt),
            "parallel_tool_calls": (SUSPECT, unless(body.parallel_tool_calls, True)),
            "reasoning.effort": (SUSPECT, member(body.reasoning, "effort")),
            "tool_choice": (SUSPECT, unless(body.tool_choice, "auto")),
            "service_tier": (SUSPECT, body.service_tier),
        }

    def end_marker(self, body: Body) -> int | None:
        """Negative where the server marks the end unasked, which only some models do."""
        if body.cache_control or self.own_markers_only(body):
            return lifetime_of(body.cache_control)
        return self.lifetime(body) or -1

    def lifetime(self, body: Body) -> int | None:
        return lifetime_of(body.prompt_cache_options)

    def own_markers_only(self, body: Body) -> bool:
        return bool(member(body.prompt_cache_options, "mode") == "explicit")
