"""Writes the synthetic sample logs beside this file: `make samples`.

The prompts are invented, and the usage comes from the cache models in tests/billing.py, not from a provider.
"""

import json
import unicodedata
from datetime import UTC, datetime
from itertools import cycle, islice, product
from pathlib import Path

from billing import AutomaticCache, MarkedCache
from traffic import Agent, Chat, Traffic, mark, text

HERE = Path(__file__).parent
AREAS = ["orders", "payments", "inventory", "shipping", "pricing", "accounts", "refunds", "coupons"]
HOUSE_RULES = [
    "Changes under {0}/ need a test in tests/{0}/ that fails without them.",
    "Public functions in {0} take keyword arguments only, and never return None for an error.",
    "Migrations that touch {0} tables must be reversible and must not lock for more than a second.",
    "Log {0} events through structlog, with the order id and without personal data.",
    "Feature flags for {0} live in flags/{0}.toml and default to off.",
    "Money in {0} is counted in integer cents; convert only at the edge.",
]
TOOLS = {
    "read_file": "Reads a file from the repository and returns it with line numbers.",
    "grep": "Searches the repository for a regular expression and returns the matching lines.",
    "edit_file": "Replaces one exact occurrence of a string in a file.",
    "run_tests": "Runs pytest on a path and returns its summary and failures.",
    "git_log": "Lists the recent commits that touched a path.",
    "query_db": "Runs a read-only SQL query against the staging database.",
}
TOOL_NOTES = (
    " Paths are relative to the repository root. Output over 400 lines is cut, so narrow the call if that happens."
    " Calls that do not depend on each other may be made together. A failed call changes nothing and may be repeated."
    " Never pass secrets as arguments: they are written to the audit log."
)


def tools(*names):
    schema = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
    return [{"name": name, "description": TOOLS[name] + TOOL_NOTES, "input_schema": schema} for name in names or TOOLS]


def house_rules():
    return "\n".join(f"- {rule.format(area)}" for area, rule in product(AREAS, HOUSE_RULES))


def source_file(path, functions):
    area, verbs = path.split("/")[0], cycle(["load", "reserve", "confirm", "release", "cancel", "audit", "retry"])
    body = "".join(
        f"\n\ndef {verb}_{area}(*, session: Session, order_id: int) -> Result:\n"
        f"    row = session.get({area.title()}, order_id)\n"
        f"    if row is None:\n        raise NotFound(order_id)\n"
        f'    log.info("{area}.{verb}", order_id=order_id)\n    return row.{verb}()\n'
        for verb in islice(verbs, functions)
    )
    lines = f'"""{path}"""\n\nfrom shop.db import NotFound, Result, Session{body}'.split("\n")
    return "\n".join(f"{number:4}  {line}" for number, line in enumerate(lines, 1))


def look_at(agent, say, path, functions=8, tool="read_file", **send):
    return agent.step(say=say, tool=tool, arguments={"path": path}, result=source_file(path, functions), **send)


def checkout_agent():
    """A coding agent whose system prompt tells the time, to the minute. It has a subagent."""
    traffic = Traffic(7, MarkedCache(minimum=512))
    nightly = Agent(
        traffic,
        "Write the nightly summary",
        "claude-sonnet-5",
        [text(f"You report on merged work.\n{house_rules()}")],
        tools("git_log"),
    )
    for area in AREAS[:3]:
        look_at(nightly, f"Checking what changed in {area}.", f"{area}/service.py", 5, "git_log")
    traffic.now += 1512
    session = {"metadata": {"user_id": json.dumps({"session_id": "5d1f3c52-7b1e-4c0a-9a55-0c6f2f6b8e11"})}}
    main = Agent(traffic, "Fix the checkout race", "claude-opus-5", [text("")], tools())
    main.options |= session
    main.tools[-1] = mark(main.tools[-1])
    flag = text("x-anthropic-billing-header: cc_is_subagent=true;")
    brief = text(f"You search code and report what you find. You change nothing.\n{house_rules()}")
    explorer = Agent(traffic, "Find who reserves stock", "claude-sonnet-5", [flag, brief], tools("read_file", "grep"))
    explorer.options |= session
    plan = [
        (main, "I'll start where an order is placed.", "orders/checkout.py"),
        (main, "Stock is checked and reserved in two steps.", "inventory/reserve.py"),
        (main, "Let me see whether a lock spans them.", "inventory/locks.py"),
        (main, "There is none. I'll have the callers listed.", "orders/service.py"),
        (explorer, "Searching for callers.", "inventory/api.py"),
        (explorer, "Refunds release stock as well.", "refunds/service.py"),
        (explorer, "One more, in the warehouse sync.", "shipping/sync.py"),
        (main, "Three callers. Payment capture comes next.", "payments/capture.py"),
        (main, "A retry can reserve twice.", "payments/retry.py"),
        (main, "I'll write the failing test first.", "orders/test_race.py"),
        (main, "It fails as expected. Now the row lock.", "inventory/models.py"),
        (main, "The migration needs an index.", "inventory/migration_41.py"),
        (main, "Checking that refunds cannot deadlock.", "refunds/release.py"),
        (main, "Locks are taken in one order now.", "coupons/redeem.py"),
        (main, "The coupon path takes the same lock.", "pricing/discounts.py"),
        (main, "Running the whole suite.", "orders/test_checkout.py"),
    ]
    for agent, say, path in plan:
        minute = datetime.fromtimestamp(traffic.now + 13, UTC).strftime("%Y-%m-%d %H:%M")
        opening = "You are the coding agent for the shop's monorepo.\nBranch: fix/checkout-race"
        main.system = [text(f"{opening}\nCurrent time: {minute} UTC\nFollow the house rules.\n{house_rules()}")]
        line = look_at(agent, say, path, after=13, output=90 + 7 * len(say))
        usage = line["response"]["usage"]
        line["first_byte_ms"] = 600 + usage["cache_creation_input_tokens"] // 6
    return traffic


def support_bot():
    """A Korean help desk. One server lists a file name as macOS stores it, decomposed."""
    traffic = Traffic(8)
    topics = ["배송", "교환", "환불", "적립금", "회원 등급", "쿠폰", "해외 주문", "선물 포장"]
    rules = [
        "{} 문의는 주문 번호를 먼저 확인한 뒤 안내합니다.",
        "{} 처리는 영업일 기준 사흘 안에 끝나야 합니다.",
        "{} 규정에 없는 내용은 상담원에게 연결합니다.",
    ]
    policy = "\n".join(rule.format(topic) for topic, rule in product(topics, rules))
    messages = []
    talk = [
        ("주문한 운동화가 아직 안 왔어요 😢", "불편을 드려 죄송합니다. 주문 번호를 알려 주시겠어요?"),
        ("2026-1201-88이에요.", "지금 물류 센터에서 출고를 기다리고 있습니다."),
        ("사이즈를 바꿀 수 있나요?", "출고 전이라 바로 바꿀 수 있습니다."),
        ("그럼 260으로 해 주세요.", "260으로 변경했습니다."),
        ("적립금은 그대로죠?", "네, 그대로 적립됩니다."),
    ]
    for number, (question, answer) in enumerate(talk):
        name = unicodedata.normalize("NFD" if number >= 3 else "NFC", "환불규정.md")
        system = [mark(text(f"당신은 온라인 신발 가게의 상담 도우미입니다.\n참고 문서: {name}\n{policy}"))]
        messages.append({"role": "user", "content": question})
        request = {"model": "claude-sonnet-4-6", "max_tokens": 512, "cache_control": {"type": "ephemeral"}}
        traffic.send(request | {"system": system, "messages": messages}, after=25, reply=[text(answer)], output=40)
        messages.append({"role": "assistant", "content": answer})
    return traffic


def reviewer(sorted_tools):
    """A review agent that builds its tool list from a set, before and after sorting it."""
    traffic = Traffic(9 + sorted_tools)
    traffic.now += 3600 * sorted_tools
    agent = Agent(
        traffic,
        "Review the refund changes",
        system=[text(f"You review pull requests.\n{house_rules()}")],
        tools=tools(),
    )
    for number, area in enumerate(AREAS[: 5 + sorted_tools]):
        agent.tools.sort(key=lambda tool: tool["name"])
        if not sorted_tools:
            agent.tools[1:] = agent.tools[1 + number :] + agent.tools[1 : 1 + number]
        look_at(agent, f"Reading the change to {area}.", f"{area}/service.py", 6)
    return traffic


def contract_questions():
    """Questions on one document, with the marker on the question and not on the document."""
    traffic = Traffic(11, MarkedCache(minimum=512))
    duties = [
        "keep records of",
        "report each quarter on",
        "insure against losses in",
        "allow an audit of",
        "name a contact for",
    ]
    clauses = (
        f"{number}. The Supplier shall {duty} {area} for the term of this Agreement, at its own cost, and shall tell "
        "the Customer within ten working days of any failure to do so."
        for number, (area, duty) in enumerate(product(AREAS, duties), 1)
    )
    contract = text("SERVICES AGREEMENT\n" + "\n".join(clauses))
    for question in [
        "Who pays for audits?",
        "How soon must failures be reported?",
        "Are refunds insured?",
        "Is there a contact for shipping?",
    ]:
        message = {"role": "user", "content": [contract, mark(text(question))]}
        traffic.send({"model": "claude-opus-5", "max_tokens": 512, "messages": [message]}, after=20, output=60)
    return traffic


def local_chat():
    """A chat on a self-hosted server that keeps only its last three exchanges."""
    traffic = Traffic(12, AutomaticCache(step=16, minimum=0), "http://localhost:8000/v1/chat/completions")
    chat = Chat(traffic, "Qwen/Qwen3-32B", f"You explain the shop's code to new colleagues.\n{house_rules()}")
    for area in AREAS[:7]:
        del chat.messages[1:-6]
        question = f"What does the {area} service do?\n{source_file(f'{area}/service.py', 5)}"
        line = chat.step(
            question, f"It loads, reserves and confirms {area} rows, one order at a time.", after=30, output=16
        )
        usage = line["response"]["usage"]
        line["first_byte_ms"] = 60 + usage["prompt_tokens"] - usage["prompt_tokens_details"]["cached_tokens"]
    return traffic


SAMPLES = {
    "checkout-agent": checkout_agent,
    "support-bot-ko": support_bot,
    "reviewer-before": lambda: reviewer(sorted_tools=False),
    "reviewer-after": lambda: reviewer(sorted_tools=True),
    "contract-questions": contract_questions,
    "local-chat": local_chat,
}

if __name__ == "__main__":
    for name, build in SAMPLES.items():
        build().save(HERE / f"{name}.jsonl")
