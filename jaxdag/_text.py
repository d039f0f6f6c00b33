"""Makes users' text safe to show."""

import re

# Control characters, line separators, overrides of the writing direction, and non-characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Escapes what could steer a terminal or break an SVG file. All other text stays as it is."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
