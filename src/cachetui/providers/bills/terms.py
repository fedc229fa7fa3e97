"""The terms on which a call was served, named as genai-prices names them."""

from cachetui.providers.bills.response import Response


def terms_of(response: Response) -> tuple[tuple[str, str], ...]:
    counts = response.counts
    terms: tuple[tuple[str, str], ...] = ()
    tier = counts.get("service_tier") or response.fields.get("service_tier")
    if tier and tier not in ("standard", "default", "auto"):
        terms += (("processing" if tier == "batch" else "service_tier", str(tier)),)
    if counts.get("speed") == "fast":
        terms += (("speed", "fast"),)
    if counts.get("inference_geo") == "us":
        terms += (("inference_geo", "us"),)
    return terms
