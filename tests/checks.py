"""Ways of looking at a JSON report."""


def causes(report):
    return {turn["line"]: turn["cause"] for turn in report["turns"] if turn["cause"]}


def only_break(report):
    [turn] = [turn for turn in report["turns"] if turn["cause"]]
    return turn


def excuses(report):
    return set(report["totals"]["excused"])


def counts(report):
    return [report["totals"][key] for key in ("turns", "read", "write", "uncached")]


def billed(traffic):
    usages = [line["response"]["usage"] for line in traffic.lines]
    keys = ("cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens")
    return [len(usages), *(sum(usage[key] for usage in usages) for key in keys)]


def verdicts(report):
    """All that must not depend on how a log was saved or read."""
    keys = (
        "read",
        "write",
        "uncached",
        "output",
        "cost_usd",
        "expected_read",
        "cause",
        "pattern",
        "divergence",
        "lost_tokens",
    )
    return [[turn[key] for key in keys] for turn in report["turns"]]


def conversations(report):
    return len({turn["conversation"] for turn in report["turns"]})
