"""Knows a credential by its name, or by its form where one turns up inside a prompt."""

import re

# Each starts with a literal, so that a whole request can be searched at the speed of memory.
FORMS = {
    # Not inside a word, though JSON's \n looks like the start of one.
    "sk-": r"sk-(?:(?<![A-Za-z0-9]sk-)|(?<=\\[nrt]sk-))(?=[a-z-]*[A-Z0-9])[A-Za-z0-9_-]{20,}",
    "AIza": r"AIza[A-Za-z0-9_-]{35}(?![A-Za-z0-9+/])",
    "AKIA": r"AKIA[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "ASIA": r"ASIA[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "ya29.": r"ya29\.[A-Za-z0-9_.-]{30,}",
    "-Signature=": r"-Signature=[A-Za-z0-9%]{30,}",  # of a presigned URL, like the next
    "-Security-Token=": r"-Security-Token=[A-Za-z0-9%+/=]{30,}",
    "ghp_": r"ghp_[A-Za-z0-9]{30,}",
    "github_pat_": r"github_pat_[A-Za-z0-9_]{30,}",
    "xoxb-": r"xoxb-[A-Za-z0-9-]{20,}",
    "Bearer ": r"Bearer (?=[A-Za-z_.-]*[0-9])[A-Za-z0-9_.~+/=-]{20,}",
}
_ANY_FORM = re.compile("|".join(FORMS.values()))
_WORD_BREAK = re.compile(r"[-. ]|(?<=[a-z0-9])(?=[A-Z])")
_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|authori[sz]ation|authentication|cookie|connection_string"
    r"|(key|token|api_keys|(^|_)(auth|sig|signature|jwt|bearer|pat))(_id|_value)?$"
)
_HARMLESS_NAME = re.compile(r"cache_key$|(^|_)(bos|eos|pad|stop)_token")


def snake_case(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower()


def names_a_secret(name: str) -> bool:
    words = snake_case(name)
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)


def mask_credentials(text: str) -> str:
    """Keeps the length, so that a place in the text stays where it is."""
    return _ANY_FORM.sub(lambda key: "•" * len(key[0]), text) if any(start in text for start in FORMS) else text
