"""The text of a stream as it may be shown: without inline reasoning, and without keys."""

import re
from collections.abc import Iterable

from ordersupport.storage.reasoning import AnswerFilter
from ordersupport.storage.redaction import SHORTEST_KEY, redact_keys

LONGEST_KEY = 4000
_KEY_SO_FAR = re.compile(r"(sk-|Bearer )[\w.~+/=-]*")


class VisibleText:
    """The end of a piece is held back for as long as it may be the start of a key."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._answer, self._held = AnswerFilter(), ""
        starts = ["sk-", "Bearer ", *(key for key in keys if len(key) >= SHORTEST_KEY)]
        self._beginnings = {start[:n] for start in starts for n in range(1, len(start))}
        letters = re.escape("".join({start[0] for start in starts}))
        self._first_letter = re.compile(rf"(?<!\w)[{letters}]")

    def add(self, piece: str) -> str:
        text = self._held + self._answer.add(piece)
        end = self._start_of_a_possible_key(text)
        shown, self._held = text[:end], text[end:]
        return redact_keys(shown)

    def finish(self) -> str:
        return redact_keys(self._held + self._answer.finish())

    def _start_of_a_possible_key(self, text: str) -> int:
        for letter in self._first_letter.finditer(text, len(text) - LONGEST_KEY):
            rest = text[letter.start() :]
            if rest in self._beginnings or _KEY_SO_FAR.fullmatch(rest):
                return letter.start()
        return len(text)
