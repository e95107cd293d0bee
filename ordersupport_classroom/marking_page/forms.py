"""Reads what was typed into a form."""

from ordersupport.display.wording import printable
from ordersupport_classroom.spreadsheets import number_in

MAX_COMMENT = 5_000
DECIMALS = 2


class InvalidEntry(ValueError):
    """What was typed cannot be saved. The message says what can."""


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return ""

    def text(self, name: str) -> str:
        return _with_newlines(self[name])

    def number(self, name: str, what: str, lowest: float, highest: float) -> float | None:
        """It is None for an empty field. A comma or a point may come before the decimals."""
        if not (text := self[name].strip()):
            return None
        number = number_in(text)
        if number is None or not lowest <= number <= highest:
            raise InvalidEntry(
                f"{what} here is a number from {lowest:g} to {highest:g}, and you gave {text[:20]}."
            )
        if round(number, DECIMALS) != number:
            raise InvalidEntry(f"{what} may have {DECIMALS} decimals, and you gave {text[:20]}.")
        return number

    def comment(self) -> str:
        text = printable(self.text("comment")).strip()
        if len(text) > MAX_COMMENT:
            raise InvalidEntry(
                f"A comment may have {MAX_COMMENT:,} characters. This has {len(text):,}."
            )
        return text

    def has_changed(self, name: str, shown: str) -> bool:
        """Whether the field was sent with something other than what the page put into it."""
        return name in self and self.text(name).strip() != _with_newlines(shown).strip()


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
