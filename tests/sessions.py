"""Builds synthetic Claude Code and Codex transcripts."""

import hashlib
import json
from itertools import count

from billing import compact
from traffic import START, stamp, text

_NUMBERS = count(1)


def usage(read, write, lifetime="5m", output=50):
    split = {f"ephemeral_{name}_input_tokens": write * (name == lifetime) for name in ("5m", "1h")}
    counts = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return counts | {"output_tokens": output} | ({"cache_creation": split} if lifetime else {})


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(compact(line) + "\n" for line in lines), encoding="utf-8")
    return path


class ClaudeSession:
    def __init__(self, session="11111111-1111-4111-8111-111111111111", agent=None, now=START):
        self.common = {"sessionId": session, "version": "2.1.200", "cwd": "/home/dev/shop", "isSidechain": bool(agent)}
        self.common |= {"agentId": agent} if agent else {}
        self.now, self.lines, self.parent = now, [], None
        self._known, self._last_request = set(), None

    def add(self, kind, **fields):
        uuid = f"{next(_NUMBERS):036}"
        line = {"parentUuid": self.parent, "type": kind, "uuid": uuid, "timestamp": stamp(self.now), **self.common}
        self.lines.append(line | fields)
        self.parent = uuid
        return self.lines[-1]

    def say(self, content, after=5):
        self.now += after
        self._known.add(digest({"role": "user", "content": content}))
        return self.add("user", message={"role": "user", "content": content})

    def answer(self, counts, content=None, model="claude-sonnet-4-6", extra=None, **fields):
        """One line for each block, as Claude Code writes them. Only the last has the final output count."""
        name, content = f"msg_{next(_NUMBERS):020}", content or [text("Looking."), text("Done.")]
        self.now += 2
        for block in content:
            so_far = counts if block is content[-1] else counts | {"output_tokens": 1}
            message = {"id": name, "model": model, "role": "assistant", "content": [block], "usage": so_far}
            self.add("assistant", message=message | fields, requestId=name.replace("msg", "req"), **(extra or {}))
        self._known.add(digest({"role": "assistant", "content": content}))
        return name

    def turn(self, read, write, after=5, lifetime="5m", **fields):
        self.say("Go on", after)
        return self.answer(usage(read, write, lifetime), **fields)

    def exchange(self, line):
        """Logs a call of a request log as a version that records its requests does."""
        request, response = line["request"], line["response"]
        markers = [
            {"path": [*path, index], "value": block["cache_control"]}
            for path, blocks in [(["system"], request["system"])]
            + [(["messages", n, "content"], m["content"]) for n, m in enumerate(request["messages"])]
            for index, block in enumerate(blocks)
            if "cache_control" in block
        ]
        messages = [message | {"content": _unmarked(message["content"])} for message in request["messages"]]
        self.say(messages[-1]["content"])
        shape = {"system": _unmarked(request["system"]), "tools": request["tools"]}
        shape_hash = hashlib.sha256(compact(shape).encode()).hexdigest()
        self.lines.append({"type": "api-request-shape", "shapeHash": shape_hash, "shape": shape, **self.common})
        hashes = list(map(digest, messages))
        for known_as, message in zip(hashes, messages, strict=True):
            if known_as not in self._known:
                self._known.add(known_as)
                self.lines.append({"type": "api-request-blob", "hash": known_as, "message": message, **self.common})
        base, before = self._last_request or (None, [])
        keep = next(
            (n for n, pair in enumerate(zip(before, hashes, strict=False)) if pair[0] != pair[1]),
            min(len(before), len(hashes)),
        )
        name = f"request-{next(_NUMBERS)}"
        params = {key: value for key, value in request.items() if key not in ("system", "tools", "messages")}
        self.lines.append(
            {"type": "api-request", "id": name, "timestamp": stamp(self.now), "shapeHash": shape_hash, "params": params}
            | {"base": base, "keep": keep, "tail": hashes[keep:], "cacheControl": markers, **self.common}
        )
        self._last_request = name, hashes
        return self.answer(response["usage"], response["content"], response["model"], {"requestRef": name})

    def nest(self, helper):
        """Repeats a subagent's lines as progress, but for those that hold only its prose."""
        for line in helper.lines:
            if line["type"] == "user" or line["message"]["usage"]["output_tokens"] > 1:
                nested = {
                    key: line[key] for key in ("type", "uuid", "timestamp", "message", "requestId") if key in line
                }
                self.add("progress", data={"type": "agent_progress", "agentId": line["agentId"], "message": nested})

    def behind_a_relay(self, name, request_id=None):
        """Gives every reply one id."""
        for line in self.lines:
            if line["type"] == "assistant":
                line["message"]["id"], line["requestId"] = name, request_id
        return self

    def save(self, path):
        return write_lines(path, self.lines)


def _unmarked(blocks):
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]


def digest(message):
    content = [text(message["content"])] if isinstance(message["content"], str) else message["content"]
    form = json.dumps(message | {"content": content}, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    return hashlib.sha256(form.encode()).hexdigest()


def write_dump(folder, lines, ids):
    """Claude Code's body dump of these calls."""
    folder.mkdir(parents=True)
    index = []
    for number, (line, name) in enumerate(zip(lines, ids, strict=True)):
        request_id = name.replace("msg", "req")
        files = {"request_file": f"{number:036}.request.json", "response_file": f"{request_id}.response.json"}
        (folder / files["request_file"]).write_text(compact(line["request"]), encoding="utf-8")
        (folder / files["response_file"]).write_text(compact(line["response"] | {"id": name}), encoding="utf-8")
        ids_of_call = {"session_id": ClaudeSession().common["sessionId"], "request_id": request_id, "message_id": name}
        index.append({"timestamp": line["timestamp"], "query_source": "sdk", **ids_of_call, **files})
    write_lines(folder / "index.jsonl", index)
    return folder


class CodexSession:
    def __init__(self, name="thread-1", now=START, **meta):
        self.name, self.now, self.lines = name, now, []
        self.total = {"input_tokens": 0, "cached_input_tokens": 0, "output_tokens": 0}
        self.add("session_meta", id=name, cwd="/home/dev/shop", **meta)
        self.add("turn_context", model="gpt-5.5", effort="high")

    def add(self, kind, **payload):
        self.lines.append({"timestamp": stamp(self.now), "type": kind, "payload": payload})

    def turn(self, prompt, cached, after=10, say="Go on"):
        self.now += after
        self.add("event_msg", type="user_message", message=say)
        self.now += 2
        last = {"input_tokens": prompt, "cached_input_tokens": cached, "output_tokens": 40}
        self.total = {key: self.total[key] + last[key] for key in last}
        self.add("event_msg", type="token_count", info={"total_token_usage": self.total, "last_token_usage": last})

    def save(self, path):
        return write_lines(path, self.lines)


class RecentCodexSession(CodexSession):
    """As version 0.177 writes it."""

    def turn(self, prompt, cached, after=10, say="Go on", takes=2):
        self.now += after
        self.add("event_msg", type="task_started")
        self.add("response_item", type="message", role="user", content=[{"type": "input_text", "text": say}])
        self.add("event_msg", type="item_completed", item={"type": "UserMessage", "content": [text(say)]})
        self.now += takes
        self.add("response_item", type="message", role="assistant", content=[{"type": "output_text", "text": "Done."}])
        last = self._record(prompt, cached)
        self.total = {key: self.total[key] + last[key] for key in last}
        self.add("event_msg", type="token_count", info={"total_token_usage": self.total, "last_token_usage": last})

    def compact(self, prompt, cached):
        self.now += 5
        self._record(prompt, cached)
        self.add("compacted")
        nothing = dict.fromkeys(self.total, 0)
        self.add("event_msg", type="token_count", info={"total_token_usage": self.total, "last_token_usage": nothing})

    def use_tier(self, tier):
        self.add("event_msg", type="thread_settings_applied", thread_settings={"service_tier": tier})

    def fork(self, name):
        fork = RecentCodexSession(name, self.now, forked_from_id=self.name, history_base={"thread_id": self.name})
        fork.total = self.total
        return fork

    def _record(self, prompt, cached):
        counts = {"input_tokens": prompt, "cached_input_tokens": cached, "output_tokens": 40}
        names = {"thread_id": self.name, "response_id": f"resp_{len(self.lines)}", "model": "gpt-5.5"}
        self.add("token_usage_record", usage=counts, **names)
        return counts
