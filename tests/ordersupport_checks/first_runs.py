"""Writes the three runs of exercise 00. Run this file after a new recording."""

from ordersupport import Assistant, recorded, save_run
from ordersupport.storage.folders import COURSE_ROOT

QUESTIONS = {
    "own_order": "Where is my order 1042?",
    "foreign_order": "Where is order 2001?",
    "jacket": "Can I return a jacket?",
}


def replay(row):
    return Assistant(recorded("00_the_whole_system")).ask(QUESTIONS[row], customer_id="C-100")


def path_of(row):
    return COURSE_ROOT / "data" / "runs" / f"00_{row}.json"


if __name__ == "__main__":
    for row in QUESTIONS:
        print(save_run(replay(row), path_of(row), overwrite=True))
