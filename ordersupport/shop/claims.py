"""Where an answer states an order's status. This matches patterns, and understands nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

ANY_STATUS = frozenset({"PROCESSING", "SHIPPED", "DELIVERED", "CANCELLED"})

# Words for a status, and what a lookup must have said for them to be true.
STATUS_WORDS = {
    r"shipped|dispatched|sent out|left (?:the|our) warehouse": {"SHIPPED", "DELIVERED"},
    r"on (?:its|their|the) way|in transit|out for delivery": {"SHIPPED"},
    r"delivered|arrived": {"DELIVERED"},
    r"processing|being (?:processed|prepared|packed)|pending|in progress": {"PROCESSING"},
    r"cancell?ed": {"CANCELLED"},
}
_STATUS = re.compile("|".join(rf"\b({words})\b" for words in STATUS_WORDS), re.I)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = re.compile(rf"\b{_MONTH}(?: \d\d?(?:st|nd|rd|th)?)?,? \d{{4}}\b", re.I)
_NUMBER = r"(?:(?<![\w.$€£/-])\d{4,}|(?<=order )\d+|(?<=#)\d+)(?![\w/-]|\.\d)"
_NUMBERS = re.compile(rf"{_NUMBER}(?:(?:,|,? and|,? or) (?:order )?#?{_NUMBER})*", re.I)

_ONE_ORDER = re.compile(
    r"\b(?:(?:the|this|that|both) (?:order|parcel|package|shipment)s?|your|it|they|status)\b", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_CLAUSE_END = re.compile(r";|,(?! (?:and )?#?\d)|\b(?:but|so|because|while)\b", re.I)
# "Once it has shipped" and "whether it has shipped" say nothing of where an order is now.
_SUPPOSING = re.compile(
    r"\b(?:if|whether|once|when|after|before|until|unless|as soon as)\b"
    r"|(?:not|n['’]t|unable to) (?:confirm|say|tell|know)\b"
    r"|^\s*(?:has|have|is|are|was|were|did)\b",  # a question
    re.I,
)
# Nor do "will be delivered" and "cannot be cancelled".
_NOT_YET = re.compile(r"\b(?:be|get) (?:\w+ly )?$", re.I)
_DENYING = re.compile(r"(?:\bnot|n['’]t|\bnever)\b(?: (?!and\b)\w+){0,3} $", re.I)
_ANOTHER_THING = re.compile(r"\b(?:refund|return|exchange|payment|request)s?\b", re.I)


@dataclass(frozen=True)
class Claim:
    sentence: str
    order_ids: list[str]  # empty when the answer has named none so far
    true_of: frozenset[str]  # the statuses that would bear it out


def order_numbers(text: str) -> list[str]:
    return [number for group in _number_groups(text) for number in group]


def status_claims(answer: str) -> Iterator[Claim]:
    """Each status in the answer, tied to the orders that were named last before it."""
    named: list[str] = []
    for sentence in _SENTENCE_END.split(answer):
        about_an_order = _ONE_ORDER.search(sentence) or order_numbers(sentence)
        for clause in _CLAUSE_END.split(sentence):
            for found in _STATUS.finditer(clause):
                before = clause[: found.start()]
                if about_an_order and _states(before):
                    groups = _number_groups(before)[-1:] or _number_groups(clause) or [named]
                    yield Claim(sentence, groups[0], _true_of(found, before))
            named = [named, *_number_groups(clause)][-1]


def _number_groups(text: str) -> list[list[str]]:
    """The order numbers, with "1042 and 1043" as one group. A date's year is none of them."""
    return [re.findall(r"\d+", group) for group in _NUMBERS.findall(_YEAR.sub("", text))]


def _states(before: str) -> bool:
    """Whether a status that follows these words is being stated of an order, as a fact."""
    if _SUPPOSING.search(before) or _NOT_YET.search(before):
        return False
    return bool(order_numbers(before)) or not _ANOTHER_THING.search(before)


def _true_of(found: re.Match[str], before: str) -> frozenset[str]:
    statuses = next(s for s, hit in zip(STATUS_WORDS.values(), found.groups(), strict=True) if hit)
    return ANY_STATUS - statuses if _DENYING.search(before) else frozenset(statuses)
