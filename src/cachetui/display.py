"""How log text and figures are shown, on the screen and in every report."""

import re
import time

from cachetui.credentials import mask_credentials

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PICTURES = {"\n": "⏎", "\t": "⇥", "\x7f": "␡"}


def safe(text: str) -> str:
    """One line that a terminal can only print: controls become pictures, and API keys dots."""
    return _UNSAFE.sub(_picture, mask_credentials(text))


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _PICTURES.get(match[0]) or (chr(0x2400 + code) if code < 0x20 else f"‹U+{code:04X}›")


def shorten(text: str, length: int) -> str:
    text = " ".join(mask_credentials(text[: length * 8]).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def keep_the_end(text: str, length: int) -> str:
    """For a path, which is known by its end."""
    return text if len(text) <= length else f"…{text[1 - max(2, length) :]}"


def tokens(count: float) -> str:
    if count >= 999_950_000:
        return f"{count / 1e9:,.2f}B"
    if count >= 999_500:
        return f"{count / 1e6:.1f}M"
    if count >= 9_950:
        return f"{count / 1e3:.0f}k"
    return f"{count / 1e3:.1f}k" if count >= 1000 else f"{count:.0f}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "–"
    size = abs(amount)
    places = 2 if size >= 0.1 or size == 0 else 3 if size >= 0.001 else 4
    return f"{'-' if amount < 0 else ''}${size:,.{places}f}"


def span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    minutes, rest = divmod(round(seconds), 60)
    if not minutes:
        return f"{seconds:.2g} s" if seconds < 10 else f"{rest} s"
    return f"{minutes} min {rest} s" if rest and minutes < 10 else f"{minutes} min"


def countdown(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes <= 99 else span(seconds)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def local_time(seconds: float | None, form: str) -> str:
    return time.strftime(form, time.localtime(seconds)) if seconds else ""


def dollars_or_tokens(usd: float | None, count: int) -> str:
    """A loss, in tokens where it has no price."""
    return dollars(usd) if usd else f"{tokens(count)} tokens"


def encodable(name: str) -> str:
    """JSON cannot hold a file name that is not Unicode."""
    return name.encode(errors="replace").decode()
