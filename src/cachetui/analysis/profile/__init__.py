"""Where the money went: each turn's bill, shared among the pieces of its prompt at the rate that each was billed.

`contexts` follows what each prompt is made of, as `chains` of the `shares` that `arrivals` makes and sizes. `charging`
puts each bill on them, `rows` groups them, and `contents` rereads the names of the rows that are shown.
"""

from cachetui.analysis.profile.chains import Chains
from cachetui.analysis.profile.charging import charge
from cachetui.analysis.profile.contents import Contents
from cachetui.analysis.profile.contexts import Contexts
from cachetui.analysis.profile.idle_tools import idle_tools
from cachetui.analysis.profile.rows import Row, Whole
from cachetui.analysis.summary.findings import Findings, once_per_findings

__all__ = ["Row", "profile_of"]


@once_per_findings
def profile_of(findings: Findings) -> Row:
    """Only the findings' own turns are charged, though earlier ones may have brought in what they carry."""
    chains = Chains()
    contexts = Contexts(findings.tree, chains)
    items = [item for turn in findings.billed for item in charge(contexts.of(turn))]
    chains.settle()
    shares = [share for share in contexts.shares + items if share.billed or share.cost]
    return Row(shares, Whole(Contents(findings.library), bool(findings.totals.cost_usd), idle_tools(findings)))
