"""Secrets stand in settings as `${NAME}`, come from the environment, and are kept out of messages."""

import os
import re
from urllib.parse import quote, unquote

from tieout.errors import UnavailableError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_USER_PART = re.compile(r"[\w+]+://[^/@]*@")


def expand(text: str) -> str:
    """Fill in each `${NAME}`. In a URL's user or password the value is percent-encoded."""
    if "${" not in text:
        return text
    user_part = _USER_PART.match(text)

    def value(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise UnavailableError(f"the environment variable {found[1]} is not set")
        in_user_part = user_part and found.end() <= user_part.end()
        return quote(os.environ[found[1]], safe="") if in_user_part else os.environ[found[1]]

    return _VARIABLE.sub(value, text)


def conceal(message: str, *settings: str) -> str:
    """A message without the environment's values or the passwords that these settings lead to."""
    hidden: dict[str, str] = {}
    for setting in settings:
        for name in _VARIABLE.findall(setting):
            if secret := os.environ.get(name):
                hidden |= dict.fromkeys([secret, quote(secret, safe="")], f"${{{name}}}")
        whole = _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), setting)
        for pair in re.findall(r"://[^/@:]*:([^/]+)@|[?&]password=([^&]+)", whole):
            password = "".join(pair)
            hidden = dict.fromkeys([password, unquote(password)], "***") | hidden
    if not hidden:
        return message
    longest_first = sorted(hidden, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda found: hidden[found[0]], message)
