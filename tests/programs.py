"""A small chat service with faults that can be switched on, and that can follow advice from its words alone."""

import re
from dataclasses import dataclass, field, replace

from billing import AutomaticCache, MarkedCache
from traffic import START, Traffic, mark, stamp, text

PING_EVERY = 270  # seconds


@dataclass(frozen=True)
class Program:
    sessions: int = 4
    turns: int = 6
    pauses: tuple = (10, 40)  # seconds between turns, drawn from these
    apart: float = 33  # and between the starts of sessions
    start: float = START
    size: int = 1500  # of a question
    markers: tuple = ("stable", "newest")
    ttl: str | None = None
    automatic: bool = False
    shares_rules: bool = True
    clock: str | None = None  # "turn" or "session": how often the one in front of the rules moves
    retrieved: int = 0  # characters that each session puts in front of the rules
    note: bool = False  # for one turn only, at the very end
    shuffles_tools: bool = False
    wide: bool = False  # each question comes in 25 blocks
    window: int = 0  # exchanges kept
    cuts_results: bool = False
    drop_at_once: int = 1
    handoff: int = 0  # the turn from which other rules apply
    waits_for_the_first: bool = True
    mended: frozenset = field(default_factory=frozenset)
    pings: int = 0
    compact_at: int = 0

    def following(self, advice):
        words, changes = advice["text"], {}
        mends = {"Take the time": "clock", "share first": "retrieved", "Sort the tools": "tools", "in front of": "note"}
        mends["as it was first sent"] = "handoff"
        changes["mended"] = self.mended | {name for phrase, name in mends.items() if phrase in words}
        if "Send one request first" in words:
            changes["waits_for_the_first"] = True
        if "with a marker at its end" in words or "at the end of the text that such" in words:
            changes["markers"] = (*self.markers, "stable")
        if "the next request will repeat" in words:
            changes["mended"] |= {"note"}
        if "Drop the markers" in words:
            changes["markers"] = ()
        if "and nowhere else" in words:
            places = {
                "stable": "the end of the",
                "newest": "the newest block",
                "previous": "ended the previous request",
            }
            changes["markers"] = tuple(name for name, phrase in places.items() if phrase in words)
        if lifetime := re.search(r"Use the (\S+) lifetime", words):
            changes["ttl"] = "1h" if lifetime[1] == "1-hour" else None
        if pings := re.search(r"once at most|up to (\d+) times", words):
            changes["pings"] = int(pings[1] or 1)
        if step := re.search(r"those (\d+) at once", words):
            changes["drop_at_once"] = int(step[1])
        if size := re.search(r"passes (\d+)k tokens", words):
            changes["compact_at"] = 1000 * int(size[1])
        changed = replace(self, **changes)
        assert changed != self, f"cannot follow: {words}"
        return changed

    def run(self, seed):
        script = Traffic(seed)
        rules, calls = script.words(script.dice.randrange(7000, 20_000)), []
        tools = [{"name": name, "description": script.words(500), "input_schema": {}} for name in "abcde"]
        for number in range(self.sessions):
            own_rules, late = script.words(9000), 3 * (number > 0 and self.apart < 1 and self.waits_for_the_first)
            head = rules if self.shares_rules else own_rules
            calls += self._session(script, head, tools, self.start + number * self.apart + late)
        traffic = Traffic(seed, AutomaticCache() if self.automatic else MarkedCache())
        for now, request, reply, output in sorted(calls, key=lambda call: call[0]):
            traffic.now = now
            traffic.send(request, after=0, reply=reply if self.automatic else [text(reply)], output=output)
        return traffic

    def _session(self, script, rules, tools, now):
        opened, retrieved = now, script.words(self.retrieved) if self.retrieved else ""
        shuffled, summary, other_rules = script.dice.sample(tools, len(tools)), script.words(28_000), script.words(9000)
        tools = shuffled if self.shuffles_tools and "tools" not in self.mended else tools
        history, due, cut, previous = [], 0, 0, None
        for turn in range(self.turns):
            count = 25 if self.wide else 1
            question = [text(script.words(self.size // count)) for _ in range(count)]
            answer, pause = script.words(300), script.dice.choice(self.pauses)
            if self.compact_at and previous and len(str(previous).encode()) / 2.95 > self.compact_at:
                yield now - 1, previous, "Summary", 10_000
                history = [{"role": "user", "content": [text(summary)]}, {"role": "assistant", "content": [text("OK")]}]
            if (self.window and len(history) > 2 * self.window) or (self.cuts_results and turn > 2):
                due += 1
            if due >= self.drop_at_once and self.window:
                history, due = history[2 * due :], 0
            elif due >= self.drop_at_once:
                for index in range(cut, cut + due):
                    history[2 * index] = {
                        "role": "user",
                        "content": [text(history[2 * index]["content"][0]["text"][:80])],
                    }
                cut, due = cut + due, 0
            history.append({"role": "user", "content": question})
            clock = f"Now: {stamp(now if self.clock == 'turn' else opened)}\n" if self.clock else ""
            instructions = other_rules if self.handoff and turn >= self.handoff else rules
            if "handoff" in self.mended:
                instructions = rules
                question += [text(other_rules)] if turn == self.handoff else []
            previous = self._request(instructions, tools, history, clock, retrieved, f"It is {stamp(now)}.")
            yield now, previous, answer, 100
            for ping in range(1, self.pings + 1):
                if turn == self.turns - 1 or ping * PING_EVERY < pause:
                    yield now + ping * PING_EVERY, previous, "", 0
            history, now = [*history, {"role": "assistant", "content": [text(answer)]}], now + pause

    def _request(self, rules, tools, history, clock, retrieved, note):
        def marked(blocks, place):
            return [*blocks[:-1], mark(blocks[-1], self.ttl)] if place in self.markers else blocks

        front = "".join(part for name, part in (("clock", clock), ("retrieved", retrieved)) if name not in self.mended)
        system = marked([text(front + rules)], "stable")
        system += [text(retrieved)] if retrieved and "retrieved" in self.mended else []
        newest, behind = history[-1]["content"], [text(clock)] if clock and "clock" in self.mended else []
        if self.note:
            newest, behind = (newest, [text(note)]) if "note" in self.mended else ([*newest, text(note)], [])
        messages = [*history[:-1], {"role": "user", "content": marked(newest, "newest") + behind}]
        if len(messages) > 2:
            messages[-3] = {"role": "user", "content": marked(messages[-3]["content"], "previous")}
        if self.automatic:
            return {"model": "gpt-4.1", "tools": tools, "messages": [{"role": "system", "content": system}, *messages]}
        return {"model": "claude-sonnet-4-6", "tools": tools, "system": system, "messages": messages}
