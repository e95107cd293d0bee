"""The page's addresses, and the order in which an instructor goes through them."""

from ordersupport_classroom.marking_page.cases import place_of
from ordersupport_classroom.marking_page.desk import Desk
from ordersupport_classroom.marking_page.piles import Answer, Pile

LOOK, EVERYBODY, FINISH = "/look", "/everybody", "/finish"


def answer_at(desk: Desk, place: str) -> tuple[Pile | None, Answer | None]:
    """A pile's own place has no answer. Nor has one whose author has handed in another since."""
    pile = desk.piles.get("/".join(place.split("/")[:3]))
    return pile, pile.by_key.get(place.rpartition("/")[2]) if pile else None


def start(desk: Desk) -> str:
    """Where the instructor stopped."""
    changes = desk.history.changes
    return after(desk, changes[-1].place) if changes else LOOK


def after(desk: Desk, place: str) -> str:
    """The next one that waits, or else the summary. A key never carries on into other work."""
    pile, answer = answer_at(desk, place)
    if pile:
        return into(pile, answer.number if answer else 0)
    if place.startswith("/student/"):
        student = desk.cases.next_open(desk.cases.number_of(desk.students.get(place)))
        return place_of(student) if student else LOOK
    return LOOK


def into(pile: Pile, number: int = 0) -> str:
    answer = pile.next_unmarked(number)
    return pile.place_of(answer) if answer else pile.place


def onward(desk: Desk, pile: Pile | None = None) -> tuple[str, str]:
    """From a summary: the words for the next piece of work, and its place."""
    if not pile and (student := desk.cases.next_open()):
        return "Look at the first student", place_of(student)
    for each in [*filter(None, [pile]), *desk.piles.values()]:
        if each.left:
            return f"Mark {each.written.name}", into(each)
    return "Finish", FINISH
