"""Writes the synthetic log that `cachetui demo` plays: `make samples`.

It is a week of a shop's own coding agent. Release 2.4 put a clock in the system prompt of one of its features.
"""

import json
import lzma
import random
from datetime import UTC, datetime

from billing import MarkedCache
from generate import AREAS, HERE, TOOL_NOTES, house_rules, source_file, tools
from traffic import START, Agent, Traffic, mark, text

HOUR = 3600
# Hours before the last session, and the feature, the task and the number of steps.
SESSIONS = [
    (146, "fix", "Coupons stack when they should not", 9),
    (142, "review", "Review #4127: partial refunds", 5),
    (121, "fix", "Shipping quotes time out for Norway", 12),
    (98, "review", "Review #4133: price rounding", 6),
    (95, "fix", "Duplicate confirmation emails", 8),
    (73, "fix", "Migrate accounts to UUID keys", 14),
    (70, "review", "Review #4140: stock alerts", 5),
    (49, "review", "Review #4152: gift cards", 7),
    (26, "fix", "Refund totals are off by a cent", 24),
    (25, "review", "Review #4161: retry budget", 6),
    (24, "fix", "Flaky test in payments", 13),
    (0.5, "review", "Review #4170: tax tables", 4),
]
RELEASED = 30  # hours before the last session
GITHUB = ["issue", "pull_request", "review", "label", "release", "workflow_run", "gist", "project_card"]
FILES = ["service", "models", "api", "events", "tasks", "validation"]


def schema():
    columns = "".join(f"    {area}_id bigint REFERENCES {area} (id) ON DELETE RESTRICT,\n" for area in AREAS)
    tables = (f"{area}_{part}_{year}" for area in AREAS for part in FILES for year in (2024, 2025, 2026))
    return "".join(f"CREATE TABLE {table} (\n    id bigserial PRIMARY KEY,\n{columns});\n\n" for table in tables)


def github_tools():
    fields = {name: {"type": "string", "description": f"The {name}."} for name in ("owner", "repo", "number", "body")}
    return [
        {
            "name": f"mcp__github__{verb}_{noun}",
            "description": f"Can {verb} a {noun.replace('_', ' ')} in a GitHub repository.{TOOL_NOTES * 2}",
            "input_schema": {"type": "object", "properties": fields},
        }
        for noun in GITHUB
        for verb in ("get", "list", "update")
    ]


class Week:
    def __init__(self):
        self.traffic, self.dice = Traffic(21, MarkedCache(minimum=512)), random.Random(21)

    def start(self, hours_before, feature, task):
        self.traffic.now = START - hours_before * HOUR
        self.tags = {"feature": feature, "release": "2.4" if hours_before < RELEASED else "2.3"}
        model = "claude-opus-5" if feature == "fix" else "claude-sonnet-5"
        *others, last = tools() + github_tools()
        agent = Agent(self.traffic, task, model, [text("")], [*others, mark(last)])
        session = "-".join(self.dice.randbytes(length).hex() for length in (4, 2, 2, 2, 6))
        agent.options["metadata"] = {"user_id": json.dumps({"session_id": session})}
        return agent

    def step(self, agent, path, result, tool="read_file", after=14):
        line = agent.step(say=f"Next, {path}.", tool=tool, arguments={"path": path}, result=result, after=after)
        line["response"]["usage"]["output_tokens"] = self.dice.randrange(120, 900)
        line |= self.tags

    def work(self, agent, steps):
        for _ in range(steps):
            self.brief(agent)
            area = self.dice.choice(AREAS)
            if len(agent.messages) == 3 and self.tags["feature"] == "fix":
                self.step(agent, "db/schema.sql", schema())
            elif self.dice.random() < 0.25:
                passed = "".join(f"tests/{area}/test_{part}.py .......... passed\n" for part in FILES * 8)
                self.step(agent, f"tests/{area}", passed, "run_tests", after=self.dice.choice([30, 30, 45, 420]))
            else:
                path = f"{area}/{self.dice.choice(FILES)}.py"
                self.step(agent, path, source_file(path, self.dice.randrange(15, 60)))

    def brief(self, agent):
        clock = datetime.fromtimestamp(self.traffic.now, UTC).strftime("Current time: %Y-%m-%d %H:%M UTC\n")
        has_a_clock = self.tags == {"feature": "fix", "release": "2.4"}
        opening = f"You are the {self.tags['feature']} agent for the shop's monorepo.\n{clock if has_a_clock else ''}"
        agent.system = [text(f"{opening}Follow the house rules.\n{house_rules()}")]

    def delegate(self, parent, task):
        flag = text("x-anthropic-billing-header: cc_is_subagent=true;")
        brief = text(f"You search code and report what you find. You change nothing.\n{house_rules()}")
        explorer = Agent(self.traffic, task, "claude-sonnet-5", [flag, brief], tools("read_file", "grep"))
        explorer.options["metadata"] = parent.options["metadata"]
        for path in ("inventory/api.py", "refunds/tasks.py", "shipping/events.py"):
            self.step(explorer, path, source_file(path, 30), after=9)


def week():
    log = Week()
    for hours_before, feature, task, steps in SESSIONS:
        log.work(log.start(hours_before, feature, task), steps)
    main = log.start(0, "fix", "Fix the checkout race")
    log.work(main, 6)
    log.delegate(main, "Find who reserves stock")
    for path in ("inventory/locks.py", "payments/capture.py", "payments/retry.py", "orders/test_race.py") * 2:
        log.brief(main)
        log.step(main, path, source_file(path, 24), after=21)
    return log.traffic


if __name__ == "__main__":
    (HERE / "shop-week.jsonl.xz").write_bytes(lzma.compress(week().encode()))
