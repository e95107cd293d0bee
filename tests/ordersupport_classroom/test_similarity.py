"""Which hand-ins are reported as nearly the same. The answers are model-written."""

import re
import tomllib
from dataclasses import replace
from random import Random

import pytest
from messy_class import EXERCISE, ROOT

from ordersupport.course.registry import load_exercise
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.marks.saved_exercises import outline_of
from ordersupport_classroom.similarity import matching
from ordersupport_classroom.similarity.hand_ins import compare
from ordersupport_classroom.similarity.parts import Answers, solution_of
from ordersupport_classroom.similarity.phrases import code_phrases, comment_phrases, prose_phrases

TURN_CAP = outline_of(load_exercise(EXERCISE), ROOT / "solutions", []).as_exercise()
SOLUTION, STARTER = solution_of(TURN_CAP, ROOT / "solutions")
BLIND = ROOT / f"tests/ordersupport_checks/blind_answers/{EXERCISE}.toml"
OWN = [each["code"] for each in tomllib.loads(BLIND.read_text(encoding="utf-8"))["right"]]
QUESTION = "why_still_a_cap"


def prose(seed, length=60):
    return " ".join(f"word{each}" for each in Random(seed).choices(range(500), k=length))


def work(cells=(), text=""):
    return Answers(cells, {QUESTION: text})


def reported(*answers):
    return dict(compare(TURN_CAP, [SOLUTION, *answers], STARTER, Handout()))


def disguised(cell):
    cell = re.sub(r"\b(reply|results?|call|messages)\b(?<!\.reply)", r"my_\1", cell)
    return re.sub(r"#.*", "", cell).replace('"', "'").replace(":\n", ":  # then\n\n")


def test_work_that_was_written_apart_is_not_reported():
    assert reported(work(OWN, prose(1)), work(STARTER, prose(2)), work(STARTER), work()) == {}


def test_a_copy_is_found_under_other_names_comments_and_quotes():
    copy = work([*map(disguised, reversed(OWN))], prose(2))
    assert reported(work(OWN, prose(1)), work(), copy) == {(1, 3): ["code"]}


def test_so_is_the_solution():
    assert reported(work([*map(disguised, SOLUTION.cells)])) == {(0, 1): ["code"]}
    assert reported(SOLUTION) == {(0, 1): ["code", "comments", f"`{QUESTION}`"]}


def test_one_long_task_is_enough_and_a_short_one_is_not():
    assert reported(work(OWN[:2]), work(OWN[1:]))[1, 2] == ["`rationed_loop`"]
    assert reported(work(OWN[:1]), work(OWN[:1]), work(SOLUTION.cells[2:3])) == {}


def test_prose_is_found_with_other_case_and_more_words_unless_it_is_short():
    copy = f"I think that {prose(1).upper().replace(' ', ', ')}. {prose(2)}"
    assert reported(work(text=prose(1)), work(text=copy)) == {(1, 2): [f"`{QUESTION}`"]}
    assert reported(work(text=prose(1, 15)), work(text=prose(1, 15))) == {}


def test_quoting_the_question_or_a_lesson_is_not_copying():
    lesson = (ROOT / "ordersupport/loop.py").read_text(encoding="utf-8")
    quoting = work([lesson], TURN_CAP.written[0].question * 2)
    assert reported(quoting, quoting) == {}


def test_a_text_that_many_have_copied_is_one_report():
    ring = [work(text=f"{prose(0)} {prose(seed, 3)}") for seed in range(1, 31)]
    others = [work(text=prose(seed)) for seed in range(100, 140)]
    assert list(reported(*ring, *others)) == [tuple(range(1, 31))]


def test_a_whole_class_that_took_the_solution_is_reported():
    assert list(reported(*[SOLUTION] * 30)) == [tuple(range(31))]


def test_what_is_made_of_common_pieces_may_be_the_same_by_chance():
    pieces = [prose(seed, 15) for seed in range(3)]
    twins = [work(text=" ".join(pieces))] * 2
    others = [work(text=f"{pieces[seed % 3]} {prose(seed)}") for seed in range(10, 22)]
    assert reported(*twins) and not reported(*twins, *others)


def test_the_starter_of_an_instructors_own_exercise_is_not_copying():
    own, nothing = replace(TURN_CAP, name="mine"), work()
    assert not compare(own, [nothing, work(OWN), work(OWN), work(OWN)], [], Handout())


@pytest.mark.parametrize("text", ['"' * 50_000, "'''" + "\\" * 50_000, "#\0\ud800", '"\\' * 25_000])
def test_any_text_has_phrases(text):
    assert all(len(each(text)) < 10 for each in (code_phrases, comment_phrases, prose_phrases))


def test_prose_without_spaces_has_phrases():
    assert len(prose_phrases("模型可能会交替查询两个不同的订单所以永远不会重复上一次的调用")) > 10


def test_a_text_is_compared_with_a_few_others_only():
    class Counting(dict):
        reads = 0

        def __getitem__(self, number):
            self.reads += 1
            return super().__getitem__(number)

    texts = Counting({seed: Random(seed).sample(range(300), 40) for seed in range(500)})
    matching._grouped(texts, 20, set())
    assert texts.reads <= 2 * matching.CANDIDATES * len(texts)
