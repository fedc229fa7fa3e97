"""What a reader should know about the logs themselves."""

from collections import Counter

from cachetui.analysis.summary.findings import Findings
from cachetui.display import counted

COUNT_FLAGS = "start vLLM with --enable-prompt-tokens-details, or SGLang with --enable-cache-report"


def notes(findings: Findings) -> list[str]:
    turns, uncounted = findings.billed, set(findings.uncounted)
    costless = [turn.call for turn in turns if turn.cost is None and turn not in uncounted]
    unpriced = Counter(call.route.model or "an unnamed model" for call in costless if call.usage)
    gaps = Counter(turn.call.gap for turn in turns if turn.call.gap or turn.prompt is None)
    unbilled, usage_only = len(costless) - unpriced.total(), gaps.pop(None, 0)
    models = ", ".join(model for model, _ in unpriced.most_common(3))
    remarks = [
        (unbilled, "no usage in the log: left out of the totals, and judged on estimates"),
        (len(uncounted), f"no cached count from the server, so judged on estimates. To get one, {COUNT_FLAGS}"),
        (unpriced.total(), f"no price ({models}): counted in tokens, and left out of the dollars"),
        (usage_only, "no whole request in the log: judged on usage alone, with no diverging byte"),
        *((count, f"no record of {gap}") for gap, count in gaps.items()),
    ]
    lines = [f"{counted(count, 'turn')} with {remark}." for count, remark in remarks if count]
    if findings.passed_over:
        lines.append(f"{counted(findings.passed_over, 'file')} passed over, in no known log format.")
    return lines
