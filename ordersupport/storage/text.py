"""Turns the bytes of a file that a person saved into text, and says when that was a guess."""

import codecs
import logging
import re
from dataclasses import dataclass
from pathlib import Path

WORDS_SHOWN = 6

log = logging.getLogger("ordersupport")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    warning: str = ""  # empty when the encoding is certain; otherwise, show it to the user


def decode(raw: bytes, name: object) -> Decoded:
    """UTF-8 and UTF-16 are certain. Other bytes do not say which code page they are in."""
    from bs4.dammit import UnicodeDammit  # imported late: most lessons read no such file

    if raw in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):  # the library takes "" for a failure
        return Decoded("", "utf-8")
    found = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    if encoding.startswith("utf") and not found.contains_replacement_characters:
        return Decoded(text, encoding)
    return Decoded(
        text,
        encoding,
        f"{name} is not UTF-8, so it was read as {encoding}, which may be the wrong code page. "
        f"That gives the words {_most_doubtful_words(text)}. If any is misspelt, save the file "
        'again as UTF-8 (in Excel, "CSV UTF-8").',
    )


def _most_doubtful_words(text: str) -> str:
    """One word for each of several characters outside ASCII. Some are alike in two code pages."""
    words = dict.fromkeys(word for word in re.split(r'[\s,;|"]+', text) if not word.isascii())
    by_character = {each: word for word in words for each in word if not each.isascii()}
    chosen = sorted(
        set(by_character.values()), key=lambda word: (len(word) - len(word.encode()), word)
    )
    return ", ".join(repr(word[:40]) for word in chosen[:WORDS_SHOWN])


def read_text(path: Path) -> str:
    """The file's text, with \\n for each line ending. An uncertain encoding is logged."""
    decoded = decode(path.read_bytes(), path)
    if decoded.warning:
        log.warning(decoded.warning)
    return re.sub(r"\r\n?", "\n", decoded.text)
