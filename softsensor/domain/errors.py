"""The one error that users are meant to read."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches


class UserError(Exception):
    """A mistake that the user can mend. The message names the file or key, the value and the remedy."""


def sentence(text: str) -> str:
    """A validator's message may end in a suggestion, and so in a question mark."""
    return text if text.endswith(("?", ".")) else f"{text}."


def option_of(key: str) -> str:
    """A setting as the commands spell it."""
    return "--column" if key == "columns" else f"--{key.replace('_', '-')}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known word; empty if none is near."""
    nearest = _nearest(word, known)
    return "" if nearest is None else f" Did you mean {nearest!r}?"


def near_miss(spellings: Sequence[str], heard: Collection[str]) -> str | None:
    """The heard name that may be meant. Gateways wrap a name in a path, so one that holds it counts too."""
    for spelling in spellings:
        word = re.compile(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", re.IGNORECASE)
        if holders := sorted(filter(word.search, heard)):
            return min(holders, key=len)
    return next(filter(None, (_nearest(spelling, heard) for spelling in spellings)), None)


def _nearest(word: str, known: Iterable[str]) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    return next((by_folded[each] for each in get_close_matches(word.casefold(), by_folded, n=1)), None)
