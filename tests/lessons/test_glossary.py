"""A term is in bold once, in the lesson that the glossary names for it."""

import re

import pytest
from lesson_text import ALL, LESSONS, NOTEBOOKS, bold_terms, links, teaching_prose

GLOSSARY = (NOTEBOOKS / "glossary.md").read_text(encoding="utf-8")
ENTRIES = [
    (bold_terms(row)[0], links(row)[-1]) for row in GLOSSARY.splitlines() if row.startswith("| **")
]
LESSON_OF = dict(ENTRIES)

# What a graduate needs in order to read a provider's documentation.
STANDARD_TERMS = [
    "large language model (llm)",
    "agent",
    "function calling",
    "system prompt",
    "context window",
    "hallucination",
    "retrieval-augmented generation (rag)",
    "guardrail",
    "human in the loop",
    "observability",
]


def as_in_the_glossary(term):
    return term if term in LESSON_OF else term.removesuffix("s")


def test_the_bold_terms_and_the_glossary_agree():
    in_bold = [
        (as_in_the_glossary(term), name)
        for name in ALL
        for term in bold_terms(teaching_prose(name))
    ]
    assert sorted(in_bold) == sorted(ENTRIES)
    assert len(LESSON_OF) == len(ENTRIES)


@pytest.mark.parametrize("term", STANDARD_TERMS)
def test_a_standard_term_is_not_used_before_the_lesson_that_defines_it(term):
    using = [name for name in LESSONS if term in teaching_prose(name).lower()]
    assert using[0] == LESSON_OF[term]


def test_each_table_of_terms_is_in_alphabetical_order():
    for table in re.split(r"^## ", GLOSSARY, flags=re.MULTILINE):
        assert bold_terms(table) == sorted(bold_terms(table))
