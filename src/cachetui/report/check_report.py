"""What `check` prints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cachetui.analysis.gate import evidence
from cachetui.analysis.gate.clocks import SEARCHED, Clock
from cachetui.analysis.gate.evidence import Lack
from cachetui.analysis.gate.limits import hit_rate_of, loss_of
from cachetui.analysis.gate.review import Review
from cachetui.analysis.summary.faults import Fault
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict import refusals
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import counted, dollars
from cachetui.explain import notes
from cachetui.explain.explanation import explain_cause
from cachetui.explain.gaps import unjudged_breaks, unlogged
from cachetui.report import styled

_WIDTH = 100
_EXPLAINED = 20  # faults; explaining one means rereading it
_PLACES = 12
_LACKS = {
    Lack.NO_CALLS: "The log holds no call to a model. Record a run that makes two or more.",
    Lack.ONLY_FAILURES: "Every call failed. Mend that and record again, or check the bare requests.",
    Lack.NO_REQUEST_OR_USAGE: "No call has its request or its usage in the log. Log them with `cachetui record`.",
    Lack.TOO_SHORT: "No prompt has the {minimum:,} tokens that its model needs to cache. Use prompts of real length.",
    Lack.ONE_REQUEST: "There is a single request, and a break shows only between two. Add the next turn, or ask again.",
    Lack.UNRELATED: "No request shares a cacheable prefix with an earlier one. Add the next turn of one, or ask again.",
    Lack.UNLINKED_USAGE: "There is only usage, and nothing links two calls. Log the requests with `cachetui record`.",
    Lack.ONLY_SUMS: "There are only sums over many calls. Check a log that has each call.",
    Lack.MOSTLY_UNLINKED: "Most calls have only usage, and no link to another. Log the requests, or name the sessions.",
}


def check_report(review: Review, failed_on: tuple[str, ...]) -> Iterator[str]:
    yield from _refusals(review)
    for fault in review.faults[:_EXPLAINED]:
        yield from _explained(review, fault)
    if more := len(review.faults[_EXPLAINED:]):
        yield from (f"… and {counted(more, 'more fault')}, which --json lists.", "")
    yield from (f"warning: {words}" for words in warnings_of(review))
    yield from (f"note: {words}" for words in notes_of(review))
    yield from _limits(review, failed_on)
    yield f"{'FAILED' if failed_on else 'ok'}: {_outcome(review, failed_on)}."


def warnings_of(review: Review) -> Iterator[str]:
    findings = review.findings
    yield from (_about_clock(findings, clock) for clock in review.clocks.clocks)
    if evidence.is_one_request_repeated(findings):
        yield "every request has the same prompt. If they share a list that the program appends to, copy each as sent."
    yield from map(str, findings.problems)
    yield from (f"failed call at {failure}" for failure in notes.failed_calls(findings))
    yield from notes.unread(findings)
    yield from unjudged_breaks(findings)
    if baseline := review.baseline:
        yield from (f"in the baseline, {words}" for words in (*baseline.problems, *notes.unread(baseline)))


def notes_of(review: Review) -> Iterator[str]:
    findings = review.findings
    for fault in review.known:
        yield f"no worse than in the baseline: {_name(fault.reason, fault.path)}, in {_share(fault)}."
    if review.known_refusals:
        yield f"no worse than in the baseline: {counted(review.known_refusals, 'request')} that the API refuses."
    if trims := review.trims:
        cost = _amount(sum(turn.verdict.lost for turn in trims), sum(turn.lost_usd or 0 for turn in trims))
        yield f"history is trimmed in large, rare steps, which passes. It loses {cost}, at {_places(findings, trims)}."
    yield from notes.doubts(findings)
    yield from unlogged(findings)
    if short := sum(map(evidence.is_too_short, findings.billed)):
        yield f"{counted(short, 'turn')} too short for the model to cache, where no break can show."
    if review.clocks.is_of_a_sample:
        yield f"only {SEARCHED} prompts were searched for the current time or date."


def _refusals(review: Review) -> Iterator[str]:
    turns_by_why = defaultdict(list)
    for turn, why in review.refused:
        turns_by_why[why].append(turn)
    for why, turns in turns_by_why.items():
        yield f"{review.findings.address_of(turns[0])}: {refusals.NAME}"
        yield f"  The API refuses this request. {why}"
        yield from _recurrence(review.findings, turns)
        yield ""


def _explained(review: Review, fault: Fault) -> Iterator[str]:
    findings, group = review.findings, fault.group
    reason, explanation = group.reason, explain_cause(findings, group)
    byte = "" if reason.byte is None else f", byte {reason.byte}"
    yield f"{findings.address_of(group.example)}: {_name(reason, reason.path)}{byte}"
    about = "~" if any(turn.verdict.estimated for turn in fault.leading) else ""
    subject = f"Its {len(fault.leading):,} breaks together lose" if len(fault.leading) > 1 else "It loses"
    loss = f"{subject} {about}{_amount(fault.lost_tokens, fault.lost_usd)}."
    yield f"  {explanation.sentence} {loss if fault.leading else 'It stands behind another break.'}"
    yield from _recurrence(findings, list(fault.reasons))
    if standing := review.standing_of(fault):
        yield f"  {_against(standing.was, fault)}"
    for text in (*styled.evidence_lines(explanation, _WIDTH)[1:], *styled.remark_lines(explanation)):
        yield f"  {text.plain}"
    yield ""


def _against(was: Fault | None, fault: Fault) -> str:
    if was is None:
        return "New since the baseline."
    return (
        f"Worse than in the baseline: in {_share(fault)}, losing {fault.onset.lost:,.0f} tokens at first. "
        f"It was in {_share(was)}, losing {was.onset.lost:,.0f}."
    )


def _about_clock(findings: Findings, clock: Clock) -> str:
    what, when = ("the current time", "whenever it moves") if clock.is_a_time else ("today's date", "once a day")
    behind = "behind the last cache marker" if clock.turn.rules.markers else "at the end of the newest message"
    return (
        f"{findings.address_of(clock.turn)}: {what} (“{clock.words}”) is in the cached prefix, at {clock.reason.path}, "
        f"byte {clock.reason.byte}. If each request writes it anew, it breaks the cache {when}: put it {behind}."
    )


def _limits(review: Review, failed_on: tuple[str, ...]) -> Iterator[str]:
    policy = review.policy
    if review.lack:
        minimum = min((turn.rules.minimum for turn in review.findings.billed), default=0)
        yield _LACKS[review.lack].format(minimum=minimum)
    if "max_breaks" in failed_on:
        yield f"Over the budget of {counted(policy.max_breaks or 0, 'break')}."
    if "max_lost_tokens" in failed_on:
        yield f"Over the budget of {counted(policy.max_lost_tokens or 0, 'token')}."
    if "max_lost_usd" in failed_on:
        unpriced = "A model here has no price, so a budget in dollars cannot be checked."
        yield f"Over the budget of {dollars(policy.max_lost_usd)}." if loss_of(review).is_priced else unpriced
    if "min_hit_rate" in failed_on and not (review.faults or review.lack):
        yield "To see what else keeps the hit rate down, such as expiries, run `cachetui report`."


def _outcome(review: Review, failed_on: tuple[str, ...]) -> str:
    turns, loss = review.findings.totals.turns, loss_of(review)
    if review.lack is Lack.MOSTLY_UNLINKED:
        judged = sum(map(evidence.is_judged, review.findings.billed))
        words = f"only {judged:,} of {counted(turns, 'turn')} could be judged"
    elif review.lack:
        words = f"nothing could be judged in {counted(turns, 'turn')}" if turns else "no turns found"
    else:
        breaks = counted(loss.breaks, "new or worse break" if review.baseline else "avoidable break")
        amount = f" ({_amount(loss.tokens, loss.usd)})" if loss.breaks else ""
        words = f"{breaks}{amount} in {counted(turns, 'turn')}"
    if loss.breaks and not failed_on:
        words += ", within budget"
    if review.refused:
        words += f", and {counted(len(review.refused), 'request')} that the API refuses"
    if (least := review.policy.min_hit_rate) is not None and not review.lack:
        share, is_estimate = hit_rate_of(review.findings)
        verdict = "under" if "min_hit_rate" in failed_on else "at least"
        words += f". The hit rate is {'~' if is_estimate else ''}{share or 0:.1%}, {verdict} the {least:.1%} required"
    return words


def _name(reason: Reason, path: str | None) -> str:
    return reason.cause.name + (f" ({reason.pattern})" if reason.pattern else "") + (f" at {path}" if path else "")


def _amount(tokens: int, usd: float | None) -> str:
    return f"{tokens:,} tokens" + (f", {dollars(usd)}" if usd else "")


def _share(fault: Fault) -> str:
    return f"{len(fault.reasons):,} of {counted(fault.findings.totals.turns, 'turn')}"


def _recurrence(findings: Findings, turns: list[Turn]) -> Iterable[str]:
    return [f"  {len(turns):,} times: {_places(findings, turns)}"] if len(turns) > 1 else []


def _places(findings: Findings, turns: list[Turn]) -> str:
    lines_by_file = defaultdict(list)
    for turn in turns[:_PLACES]:
        lines_by_file[findings.file_of(turn)].append(str(turn.call.line))
    more = f" and {len(turns) - _PLACES:,} more" if len(turns) > _PLACES else ""
    return "; ".join(f"{file}:{', '.join(lines)}" for file, lines in lines_by_file.items()) + more
