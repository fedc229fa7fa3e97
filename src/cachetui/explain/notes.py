"""What a reader should know about the logs themselves."""

from collections import Counter

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.crowding import is_cut_to_fit
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.display import counted
from cachetui.explain.gaps import unlogged
from cachetui.providers.prices import priced_as
from cachetui.providers.servers import CONTEXT_LENGTH

_FILES_NAMED = _MODELS_NAMED = 3
_ASK_FOR_USAGE = ("openai-chat", "completions")
_STREAM_USAGE = "A stream has none without stream_options.include_usage (stream_usage=True in LangChain)"


def notes(findings: Findings) -> list[str]:
    return doubts(findings) + _cut_to_fit(findings) + _unpriced(findings) + unlogged(findings) + unread(findings)


def _unpriced(findings: Findings) -> list[str]:
    hosted = (turn for turn in findings.billed if turn.cost is None and not turn.rules.self_hosted)
    unpriced = Counter(priced_as(turn.call) for turn in hosted if turn.read is not None)
    models = ", ".join(model for model, _ in unpriced.most_common(_MODELS_NAMED))
    remark = f"with no price ({models}): counted in tokens, and left out of the dollars."
    return [f"{counted(unpriced.total(), 'turn')} {remark}"] if unpriced else []


def _cut_to_fit(findings: Findings) -> list[str]:
    """With no cached count, this is all that shows of such a miss."""
    count = sum(not turn.is_break for turn in findings.turns.only(is_cut_to_fit))
    words = "grew while its token count did not: Ollama dropped old messages to fit, which loses the cache behind them"
    return [f"{counted(count, 'turn')} with a request that {words}. {CONTEXT_LENGTH}"] if count else []


def doubts(findings: Findings) -> list[str]:
    """Where the bill does not square with the request."""
    found = Counter(
        doubt_about(turn) for turn in findings.billed if turn.doubt or (turn.entry and turn.entry.shortened)
    )
    return [f"{counted(count, 'turn')} with {words}." for words, count in found.items() if words]


def unread(findings: Findings) -> list[str]:
    files, records, copies = findings.omissions
    lines = [f"{counted(count, 'record')} left out: {why}." for why, count in records.items()]
    if copies:
        lines.append(f"{counted(copies, 'record')} of a call that another file has too: each call is counted once.")
    if files:
        more = f" and {len(files) - _FILES_NAMED:,} more" if len(files) > _FILES_NAMED else ""
        named = ", ".join(files[:_FILES_NAMED]) + more
        lines.append(f"{counted(len(files), 'file')} passed over, in no known log format: {named}.")
    return lines


def doubt_about(turn: Turn) -> str | None:
    match turn.doubt:
        case Doubt.NO_USAGE:
            words = "no usage in the log: left out of the totals, and judged on estimates"
            return f"{words}. {_STREAM_USAGE}" if turn.call.route.dialect in _ASK_FOR_USAGE and turn.call.id else words
        case Doubt.STUB:
            return "made-up usage, like a test stub's: left out of the totals, and judged on estimates"
        case Doubt.NO_CACHED_COUNT if turn.rules.self_hosted:
            remedy = turn.rules.own_server.count_flag
            return f"no cached count from the server, so judged on estimates. To get one, {remedy}"
        case Doubt.NO_CACHED_COUNT:
            return "no cached count in the usage: priced as if uncached, and judged on estimates. A gateway may drop it"
        case Doubt.COUNTED_TWICE:
            return (
                "cached tokens counted again in input_tokens, as some gateways do: "
                "judged without them, but the totals are as logged, and may be too high"
            )
    if turn.entry and turn.entry.shortened:
        return "a 1-hour marker that was billed as a 5-minute write. Suspect a gateway or proxy"
    return None


def failed_calls(findings: Findings) -> list[str]:
    """One line for each kind of failure, with where it first stands."""
    by_error: dict[str, list[Turn]] = {}
    for turn in findings.turns:
        if turn.call.failure:
            by_error.setdefault(turn.call.failure, []).append(turn)
    return [
        f"{findings.address_of(first)}: {error}" + (f", and {len(others):,} more like it" if others else "")
        for error, (first, *others) in by_error.items()
    ]
