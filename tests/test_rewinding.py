"""A replay that takes calls back ends just as one that never had them."""

import random
from operator import attrgetter

import pytest
import spans
from chats import as_spans, day
from serving import Pool, Replicas, Served
from traffic import Agent, Chat, Traffic, miss

from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.replay import Replay
from cachetui.engine.reading import read_logs
from cachetui.providers.config import load_config
from cachetui.providers.prices import Prices


def agents(seed):
    traffic, dice = Traffic(seed), random.Random(seed)
    first = Agent(traffic)
    team = [first, *(Agent(traffic, system=first.system, tools=first.tools) for _ in range(2))]
    for number in range(50):
        agent = dice.choice(team)
        if dice.random() < 0.15:
            agent.system[0]["text"] += f" Rule {number}."
        line = agent.step(size=1500, after=dice.choice([1, 10, 10, 400]))
        if dice.random() < 0.5:
            miss(line, min(500, line["response"]["usage"]["cache_read_input_tokens"]))
    return traffic


def chats(seed, cache):
    traffic, dice = Served(cache, seed=seed), random.Random(seed)
    system = traffic.words(3000)
    team = [Chat(traffic, "qwen3", system) for _ in range(4)]
    for _ in range(50):
        dice.choice(team).step(output=50)
    return traffic


LOGS = {
    "agents": lambda seed: agents(seed).encode(),
    "spans": lambda seed: spans.traced(agents(seed).lines, spans.usage_only),
    "a clock in spans": lambda seed: as_spans(day("turn", seed, sessions=bool(seed), count=32).lines),
    "a full cache": lambda seed: chats(seed, Pool(8000, 128)).encode(),
    "replicas": lambda seed: chats(seed, Replicas(Pool(), Pool())).encode(),
}


FIELDS = attrgetter("id", "number", "conversation.id", "kind", "rules", "bill", "hit", "entry", "reuse", "verdict")


def outcome(replay):
    return [(FIELDS(turn), turn.baseline and turn.baseline.id) for turn in replay.turns()]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", LOGS)
def test_calls_that_are_taken_back_leave_no_trace(tmp_path, name, seed):
    (tmp_path / "log.jsonl").write_bytes(LOGS[name](seed))
    dice, config = random.Random(seed), load_config()
    with read_logs([tmp_path / "log.jsonl"]) as findings:
        calls, parts = [turn.call for turn in findings.turns], (findings.tree, Changes(findings.library), config)
        straight, rewound = Replay(*parts, Prices(config)), Replay(*parts, Prices(config), rewinds=True)
        for index, call in enumerate(calls):
            early = dice.sample(calls[index + 1 :], min(dice.randrange(8), len(calls) - index - 1))
            for each in early:
                rewound.add(each)
                if dice.random() < 0.5:
                    rewound.turns()
            rewound.take_back(len(early))
            assert outcome(rewound) == outcome(straight)
            rewound.add(call)
            straight.add(call)
        assert any(turn.is_break for turn in straight.turns()) or name == "spans"
        assert (rewound.can_take_back(len(calls)), straight.can_take_back(1)) == (True, False)
