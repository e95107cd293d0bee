"""Whether a text says something. These tests are repeatable, but compare letters, not meaning."""

import html
import re
import unicodedata
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from urllib.parse import unquote

# Not calendar.month_name, which follows the machine's language.
MONTHS = "january february march april may june july august september october november december"

MAX_ENCODINGS = 4  # one inside another, such as JSON in a string in JSON
SHORT_WORD = 3  # letters. Such a word begins too many others: "no", "now", "nobody"
LONG_SECRET = 8  # letters and digits. So many do not come together by chance

ESCAPES = re.compile(r"""(?:\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[bfnrt\\"']))+""")
EMPHASIS = re.compile(r"(?<!\d)[*`]|[*`](?!\d)|(?<!\w)_{1,3}|_{1,3}(?!\w)")
NUMBER = re.compile(r"(?<![\d.,])(\d{1,3}(?:,\d{3})+|\d+)(\.\d+)?(?![.,]?\d)")
BASE64 = re.compile(r"(?:[\w+/-]{76}\r?\n)+[\w+/-]*|[\w+/-]{8,}", re.ASCII)  # mail breaks its lines
PUNCTUATION = str.maketrans("‘’ʼ“”‐‑‒–—−", "'''\"\"------")


def mentions(text: str, phrase: str) -> bool:
    """Whether the text has the phrase, whatever its letter case, emphasis and escapes.

    The phrase must begin a word, so "UPS" is not in "groups". A number must be whole.
    """
    return any(_has_phrase(reading, phrase) for reading in _readings(text))


def reveals(text: str, secret: str) -> bool:
    """Like `mentions`, but also in Base64, or with other accents, spaces or form of a date."""
    readings, secret = _readings(text), _without_accents(secret)
    readings += [each for reading in readings for each in _base64_readings(reading)]
    return any(_has_secret(_without_accents(reading), secret) for reading in readings)


def gives_date(text: str, when: date) -> bool:
    """Whether the text has the date, as 2026-10-27 or "October 27th". 03/11/2026 is ambiguous."""
    year, month, day = when.year, f"0?{when.month}", f"0?{when.day}"
    name = MONTHS.split()[when.month - 1]
    name = rf"(?:{name}|{name[:3]}\.?|{name[:4]}\.?)"
    nth = rf"{day}(?:st|nd|rd|th)?"
    no_other_year = rf"(?!\.?,?[ -](?!{year})\d{{4}}\b)"
    spellings = [
        rf"\b(?:{name} (?:the )?{nth}|{nth}(?: of | |-){name})\b{no_other_year}",
        rf"{year}[-/.]{month}[-/.]{day}",
        rf"(?:{year} ?[年년] ?|(?<![年년])(?<![年년] )){month} ?[月월] ?{day} ?[日号일]",
    ]
    if when.day > 12 or when.day == when.month:  # else the day could be the month
        spellings.append(rf"(?:{day}[-/.]{month}|{month}[-/.]{day})[-/.]{year}")
    pattern = rf"(?<!\d)(?:{'|'.join(spellings)})(?!(?<=\d)\d)"
    return any(re.search(pattern, EMPHASIS.sub("", _plain(each))) for each in _readings(text))


def _has_phrase(text: str, phrase: str) -> bool:
    text, phrase = _plain(text), _plain(phrase)
    if not EMPHASIS.search(phrase):  # in a phrase such as "****1234", the marks are meant
        text = EMPHASIS.sub("", text)
    # As written first, because "1,200" may also be a list of two numbers.
    return _finds(text, phrase) or _finds(_plain_numbers(text), _plain_numbers(phrase))


def _finds(text: str, phrase: str) -> bool:
    before = r"(?<!\d)(?<!\d\.)(?<!\d,(?=\d{3}(?!\d)))" if phrase[:1].isdigit() else ""
    # A number may have a suffix ("27th") and a word an ending ("refunds"), but 104 is not 1042.
    after = r"(?!\.?\d|,\d{3}(?!\d))" if phrase[-1:].isdigit() else ""
    if re.search(rf"(?<![^\W\d_])[a-z]{{1,{SHORT_WORD}}}$", phrase):
        after = r"(?=s?(?![a-zß-ÿ]))"
    starts_a_word = _joins_words(phrase[:1]) and not phrase.startswith("n't")
    return any(
        not (starts_a_word and _joins_words(text[found.start() - 1 : found.start()]))
        for found in re.finditer(f"{before}(?={re.escape(phrase)}{after})", text)
    )


def _joins_words(character: str) -> bool:
    """Chinese and Thai put no space before a word, nor Arabic after "and". None has capitals."""
    return character.isdigit() or character.islower()


def _has_secret(text: str, secret: str) -> bool:
    if _has_phrase(text, secret) or ((when := _as_date(secret)) and gives_date(text, when)):
        return True
    characters = [each for each in _plain(secret) if each.isalnum()]
    if len(characters) < LONG_SECRET:
        return False
    before, after = (r"\d" if characters[end].isdigit() else "(?!)" for end in (0, -1))
    spaced = r"[\W_]{0,5}".join(characters)
    return re.search(f"(?<!{before}){spaced}(?!{after})", _plain(text)) is not None


def _as_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if "-" in text else None
    except ValueError:
        return None


def _readings(text: str) -> list[str]:
    """The text as it stands, and after each decoding of JSON, Python, HTML and URL escapes."""
    readings = [text]
    for _ in range(MAX_ENCODINGS):
        text = unquote(html.unescape(ESCAPES.sub(_unescaped, text.replace("\\/", "/"))))
        if text == readings[-1]:
            break
        readings.append(text)
    return readings


def _base64_readings(text: str) -> Iterator[str]:
    """What each run of Base64 says, if it is text. Ordinary words seldom decode to any."""
    for letters in BASE64.findall(text):
        with suppress(ValueError):
            decoded = urlsafe_b64decode("".join(letters.split()) + "==").decode()
            if "".join(decoded.split()).isprintable():
                yield from _readings(decoded)


def _unescaped(escapes: re.Match[str]) -> str:
    halves = escapes[0].encode().decode("unicode_escape")  # JSON writes an emoji as two halves
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _plain(text: str) -> str:
    """One spelling for what reads the same: no capitals, invisible characters or other digits."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(PUNCTUATION)
    if not text.isascii():
        visible = (each for each in text if unicodedata.category(each) != "Cf")
        text = "".join(str(unicodedata.decimal(each, each)) for each in visible)
    return " ".join(text.split())


def _plain_numbers(text: str) -> str:
    """1,200.50 becomes 1200.5."""
    return NUMBER.sub(lambda n: n[1].replace(",", "") + (n[2] or "").rstrip("0").rstrip("."), text)


def _without_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
