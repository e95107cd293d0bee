"""Exercise 19: a wrong answer is told only of a mistake that it makes."""

import pytest
from notebook_answers import mistakes_in, not_passed, results_after

NAME = "19_long_tasks"
WHOLE_WORD = 'wanted & set(row["product"].lower().split())'
ANY_PART = 'any(word in row["product"].lower() for word in wanted)'
IS_KNOWN = 'f"{any(i.item_id == item_id for o in desk.orders for i in o.items)}. Call'

# The answer, the mistake that it should be told of, and the edit that makes that mistake.
WRONG = [
    ("find_items", "matches_part_of_a_word", WHOLE_WORD, ANY_PART),
    ("find_items", "gives_an_empty_list", "] or rows", "]"),
    ("exchange", "reveals_an_item", '"No such item. Call', IS_KNOWN),
    ("state_problems", "ignores_other_keys", "(before | wanted)", "wanted"),
    ("state_problems", "ignores_unchanged_keys", "== right:", "in (right, before[key]):"),
]
OTHER_DESIGNS = [
    ("find_items", ".lower()", ".casefold()"),
    ("exchange", '"No such item.', 'f"No item {item_id} in size {size}.'),
    ("exchange", '"Tell the customer."', 'f"So size {size} cannot be sent."'),
]


@pytest.mark.parametrize(("answer", "mistake", "old", "new"), WRONG)
def test_a_wrong_answer_is_told_of_its_mistake(answer, mistake, old, new):
    assert set(mistakes_in(results_after(NAME, answer, old, new))) == {mistake}


@pytest.mark.parametrize(("answer", "old", "new"), OTHER_DESIGNS)
def test_another_right_design_passes(answer, old, new):
    assert not_passed(results_after(NAME, answer, old, new)) == {}
