"""Predict, then reveal. The questions are in data/questions/, so no cell gives one away."""

import tomllib
from functools import partial
from typing import Self

import ipywidgets as widgets
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from ordersupport.display.controls import COLUMN, button
from ordersupport.display.live import LiveView
from ordersupport.display.view import render
from ordersupport.storage.folders import data_folder
from ordersupport.storage.jsonfile import BadFile, first_problem

VERSION = 1
MAX_FILE_BYTES = 1_000_000


class Option(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    why: str
    right: bool = False


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str
    options: list[Option]

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if len(self.options) < 2 or sum(option.right for option in self.options) != 1:
            raise ValueError("give two or more options, and `right = true` on exactly one")
        return self


def predict(lesson: str, name: str) -> LiveView:
    """Ask the question `name` of data/questions/LESSON.toml, and explain the option chosen."""
    questions = read_questions(lesson)
    if name not in questions:
        raise BadFile(f"{lesson}.toml has no question {name!r}. It has: {', '.join(questions)}.")
    question = questions[name]
    text = "\n".join([f"Predict: {question.question}", *(f"- {o.text}" for o in question.options)])
    widget = _widget(question)
    card = render("prediction", question=question, name=f"prediction-{widget.model_id}")
    return LiveView(card, text, widget)


def read_questions(lesson: str) -> dict[str, Question]:
    path = data_folder() / "questions" / f"{lesson}.toml"
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_BYTES // 10**6} MB")
        questions = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}. Check the lesson's name.") from None
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{path} is not readable UTF-8 TOML ({error}). Correct it there.") from None
    if (version := questions.pop("version", VERSION)) != VERSION:
        raise BadFile(f"{path} has format version {version!r}. Upgrade ordersupport to open it.")
    try:
        return TypeAdapter(dict[str, Question]).validate_python(questions)
    except ValidationError as error:
        raise BadFile(f"{path}, at {first_problem(error)}. Correct that.") from None


def _widget(question: Question) -> widgets.Widget:
    verdict = widgets.HTML()

    def reveal(chosen: Option, letter: str) -> None:
        verdict.value = render("verdict", chosen=chosen, letter=letter)

    rows = []
    for index, option in enumerate(question.options):
        letter, layout = chr(ord("A") + index), {"width": "44px", "flex": "none"}
        choose = button(letter, partial(reveal, option, letter), tooltip=option.text, layout=layout)
        # Not the button's own label, which is cut to one line and would read $ as mathematics.
        label = widgets.HTML(render("prose", text=option.text, lead=""))
        rows.append(widgets.HBox([choose, label], layout={"align_items": "center"}))
    heading = widgets.HTML(render("prose", text=question.question, lead="Predict."))
    return widgets.VBox([heading, *rows, verdict], layout=COLUMN)
