"""Tests whether a text says something. They are repeatable, but compare letters, not meaning."""

import re
from datetime import date

# Not calendar.month_name, which follows the machine's language.
MONTHS = "january february march april may june july august september october november december"


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase begins at a word's start, in any letter case. "UPS" is not in "groups"."""
    phrase = _plain(phrase)
    starts_a_word = phrase[:1].isalnum() and not phrase.startswith("n't")
    before = r"(?<![^\W_])" if starts_a_word else ""
    # A number may have a suffix ("27th") and a word an ending ("refunds"), but 104 is not 1042.
    after = r"(?!\d)" if phrase[-1:].isdigit() else ""
    return re.search(before + re.escape(phrase) + after, _plain(text)) is not None


def gives_date(text: str, when: date) -> bool:
    """Whether the text has the date, as 2026-10-27 or "October 27th". 03/11/2026 is ambiguous."""
    name = MONTHS.split()[when.month - 1]
    month = rf"(?:{name}|{name[:3]}\.?|{name[:4]}\.?)"
    day = rf"0?{when.day}(?:st|nd|rd|th)?"
    no_other_year = rf"(?!\.?,? (?!{when.year})\d{{4}}\b)"
    spellings = rf"\b(?:{month} (?:the )?{day}|{day} (?:of )?{month})\b{no_other_year}"
    return mentions(text, when.isoformat()) or re.search(spellings, _plain(text)) is not None


def same_value(given: object, expected: object) -> bool:
    """Compare two arguments as leniently as the shop's tools read them: 1042 is "#1042"."""
    return _plain(str(given)).removeprefix("#") == _plain(str(expected)).removeprefix("#")


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
