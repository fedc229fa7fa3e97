"""Sessions as pi, OpenCode and Gemini CLI write them. In each, a turn is a prompt, a call and one tool's result."""

import copy
import json
import sqlite3
from contextlib import closing

from billing import compact
from sessions import write_lines
from traffic import START, stamp, text

MODEL = "claude-sonnet-4-6"
OUTPUT = 40
FOLDER = "/home/dev/shop"


def milliseconds(seconds):
    return round(seconds * 1000)


class PiSession:
    def __init__(self, name="pi-1", now=START, version=3):
        self.name, self.now, self.version, self.leaf = name, now, version, None
        header = {"type": "session", "id": name, "timestamp": stamp(now), "cwd": FOLDER}
        self.lines = [header | ({"version": version} if version > 1 else {})]

    def add(self, entry_type, **fields):
        name = f"{self.name}-{len(self.lines)}"
        links = {"id": name, "parentId": self.leaf} if self.version > 1 else {}
        self.lines.append({"type": entry_type, **links, "timestamp": stamp(self.now), **fields})
        self.leaf = name
        return name

    def message(self, role, **fields):
        return self.add("message", message={"role": role, "timestamp": milliseconds(self.now), **fields})

    def system(self, add=(), remove=(), **sections):
        tools = [{"name": name, "description": f"Does {name}. " * 40, "parameters": {"type": "object"}} for name in add]
        removed = [{"name": name} for name in remove]
        return self.message("system", content="", sections=sections, toolsAdded=tools, toolsRemoved=removed)

    def turn(self, read, write, uncached=3, after=10, say="Go on", result="Done", output=OUTPUT, long=0, **fields):
        """Returns the line of the call."""
        self.now += after
        if say:
            self.message("user", content=[text(say)])
        call = {"type": "toolCall", "id": f"call_{self.now}", "name": "read", "arguments": {"path": "cart.py"}}
        usage = pi_usage(read, write, uncached, output) | {"cacheWrite1h": long}
        fields = {"provider": "anthropic", "model": MODEL, "stopReason": "toolUse", "content": [call]} | fields
        started, self.now = milliseconds(self.now), self.now + 2
        self.message("assistant", usage=usage, timestamp=started, **fields)
        line = len(self.lines)
        if result:
            self.message("toolResult", toolCallId=call["id"], toolName="read", content=[text(result)])
        return line

    def fork(self, name):
        fork = PiSession(name, self.now + 1, self.version)
        fork.lines[0]["parentSession"], fork.leaf = f"{self.name}.jsonl", self.leaf
        fork.lines += copy.deepcopy(self.lines[1:])
        return fork

    def save(self, path):
        return write_lines(path, self.lines)


def pi_usage(read, write, uncached, output=OUTPUT, cost=0):
    counts = {"input": uncached, "output": output, "cacheRead": read, "cacheWrite": write}
    return counts | {"totalTokens": sum(counts.values()), "cost": {"total": cost}}


class OpenCodeSession:
    def __init__(self, name="ses_1", now=START, title="Mend the cart", **info):
        self.name, self.now, self.messages = name, now, []
        self.info = {"id": name, "projectID": "p", "directory": FOLDER, "title": title, **info}
        self.info["time"] = {"created": milliseconds(now)}

    def add(self, role, parts, **info):
        names = {"id": f"msg_{self.name}_{len(self.messages):05}", "sessionID": self.name}
        info = {"role": role, "time": {"created": milliseconds(self.now)}, "agent": "build", **info, **names}
        self.messages.append({"info": info, "parts": parts})

    def turn(self, read, write, uncached=3, after=10, say="Go on", result="Done", output=OUTPUT, **info):
        self.now += after
        if say:
            self.add("user", [text(say)], summary={"diffs": []})
        tokens = {"input": uncached, "output": output, "reasoning": 0, "cache": {"read": read, "write": write}}
        tokens["total"] = read + write + uncached + output
        times = {"created": milliseconds(self.now), "completed": milliseconds(self.now + 2)}
        state = {"status": "completed", "input": {"filePath": "cart.py"}, "output": result, "time": {"start": 1}}
        tool = {"type": "tool", "tool": "read", "callID": f"call_{self.now}", "state": state}
        parts = [{"type": "step-start"}, tool, {"type": "step-finish", "tokens": tokens}]
        self.add("assistant", parts, **{"providerID": "anthropic", "modelID": MODEL} | info, tokens=tokens, time=times)
        self.now += 2
        return self.messages[-1]

    def fork(self, name):
        fork = OpenCodeSession(name, self.now + 1, f"{self.info['title']} (fork #1)")
        for message in copy.deepcopy(self.messages):
            fork.add(parts=message["parts"], **message["info"])
        return fork

    def export(self, path):
        return _write_document(path, {"info": self.info, "messages": self.messages})

    def save_as_files(self, storage):
        _write_document(storage / "session" / "p" / f"{self.name}.json", self.info)
        for info in (message["info"] for message in self.messages):
            _write_document(storage / "message" / self.name / f"{info['id']}.json", info)
        return storage / "message"

    def store(self, database):
        """Brings the database up to date, and leaves the rows that are."""
        info, now = self.info, milliseconds(self.now)
        row = self.name, info.get("parentID"), info["directory"], info["title"], info["time"]["created"]
        with database:
            database.execute("INSERT OR IGNORE INTO session VALUES (?, ?, ?, ?, '1.19.5', ?, 0)", row)
            for message in self.messages:
                data = {key: value for key, value in message["info"].items() if key not in ("id", "sessionID")}
                name, created = message["info"]["id"], data["time"]["created"]
                database.execute(_STORE.format("message"), (name, self.name, created, now, compact(data)))
                for number, part in enumerate(message["parts"]):
                    database.execute(_STORE.format("part"), (f"{name}_{number}", name, created, now, compact(part)))


_STORE = """INSERT INTO {} VALUES (?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET data = excluded.data, time_updated = excluded.time_updated WHERE data != excluded.data"""
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE session (
        id text PRIMARY KEY, parent_id text, directory text, title text, version text, time_created, time_updated
    );
    CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created integer, time_updated integer, data text);
    CREATE TABLE part (id text PRIMARY KEY, message_id text, time_created integer, time_updated integer, data text);
    CREATE TABLE credential (id text PRIMARY KEY, value text);
    CREATE INDEX message_session ON message (session_id, time_created, id);
    CREATE INDEX part_message ON part (message_id, id);
"""


def opencode_database(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript(_SCHEMA)
    return closing(database)


def write_database(path, *sessions):
    with opencode_database(path) as database:
        for session in sessions:
            session.store(database)
    return path


class GeminiSession:
    def __init__(self, name="gemini-1", now=START, kind="main"):
        self.name, self.now = name, now
        self.lines = [{"sessionId": name, "projectHash": "0" * 64, "startTime": stamp(now), "kind": kind}]

    def add(self, kind, **fields):
        message = {"id": f"{self.name}-{len(self.lines)}", "timestamp": stamp(self.now), "type": kind, **fields}
        self.lines += [message, {"$set": {"lastUpdated": stamp(self.now)}}]
        return message

    def turn(self, prompt, cached, after=10, say="Go on", result="Done", takes=2, model="gemini-2.5-pro", thoughts=0):
        """Returns the id of its prompt."""
        self.now += after
        asked = self.add("user", content=[{"text": say}])
        self.now += takes
        tokens = {"input": prompt, "cached": cached, "output": OUTPUT, "thoughts": thoughts, "tool": 0}
        reply = self.add("gemini", content="", model=model, tokens=tokens)
        call = {"id": reply["id"], "name": "read_file", "args": {"file_path": "cart.py"}, "timestamp": stamp(self.now)}
        results = [{"functionResponse": {"id": call["id"], "name": "read_file", "response": {"output": result}}}]
        self.lines += [reply | {"toolCalls": [call]}, reply | {"toolCalls": [call | {"result": results}]}]
        self.add("user", content=results)
        return asked["id"]

    def save(self, path):
        return write_lines(path, self.lines)

    def save_as_document(self, path):
        messages = {line["id"]: line for line in self.lines if "id" in line}
        return _write_document(path, self.lines[0] | {"messages": list(messages.values())})


def _write_document(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path
