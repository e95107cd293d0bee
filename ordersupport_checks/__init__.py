"""The checks of this course's exercises, each with its named mistakes in a TOML file beside it.

`e06_turn_cap.py` defines the EXERCISE called 06_turn_cap. A file whose name starts with an
underscore is no exercise: it holds what exercises share.
"""

from pathlib import Path

from ordersupport.course.mistakes import add_mistakes

add_mistakes(Path(__file__).parent)
