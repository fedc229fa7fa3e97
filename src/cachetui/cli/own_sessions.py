"""The default input: the sessions of the user's coding agents."""

from cachetui.errors import UsageError
from cachetui.ingest.files import find
from cachetui.providers.clients import CLIENTS

_HOW_TO_START = """
To start:
  cachetui demo                        see it at work on a sample
  cachetui record -- python agent.py   log a program's LLM calls to ./logs
  cachetui tail logs/                  watch any request log
Or use one of these agents, and run cachetui again."""


def own_sessions() -> list[str]:
    places = {
        client.title: [str(path) for place in client.places for path in place.paths] for client in CLIENTS.values()
    }
    roots = list(dict.fromkeys(path for paths in places.values() for path in paths))
    if next(find(roots, lambda path, why: None), None) is None:
        error = UsageError("no sessions of a coding agent")
        looked_in = (f"  {title:<13}{paths[0]}" for title, paths in places.items() if paths)
        error.add_note("\n".join(("Looked for:", *looked_in, _HOW_TO_START)))
        raise error
    return roots
