"""The keys of a course file, and a message for each way to get one wrong."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import read_text

VERSION = 1
MAX_BYTES = 200_000

Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
MapBox = Literal["question", "loop", "answer", "model", "tools", "record", "long_tasks"]


class _Table(BaseModel):
    """Each description is an example, which an error shows."""

    model_config = ConfigDict(strict=True, extra="forbid")


class LessonTable(_Table):
    title: Title = Field("", description='"Refunds"')
    summary: Text = Field("", description='"When a refund needs a person"')
    minutes: int | None = Field(None, ge=1, le=100_000, description="45")
    needs: list[str] = Field([], description='["06_turn_cap"]')
    optional: bool = Field(False, description="true")
    lead_in: Text = Field("", description='"Then learn about refunds, in {link}."')
    task: Text = Field("", description='"tidy an order number"')
    map: list[MapBox] = Field([], description='["tools"]')
    notebook: Text = Field("", description='"notebooks/refunds.ipynb"')
    exercise: Text | bool = Field(True, description='"exercises/refunds.ipynb", or false')
    files: list[Text] = Field([], description='["notebooks/refunds.png"]')
    checks: Text = Field("", description='"exercises/refunds_checks.py"')
    solution: Text = Field("", description='"solutions/refunds.ipynb"')
    private_checks: Text = Field("", description='"solutions/private.py"')


class PartTable(_Table):
    title: Title = Field(description='"Week 1"')
    lessons: list[str] = Field(description='["00_the_whole_system", "01_no_tool_reply"]')
    note: Text = Field("", description='"Hand in the lab by Friday."')


class CourseFile(_Table):
    version: int = Field(ge=VERSION, description=str(VERSION))
    title: Title = Field(description='"Agents in five weeks"')
    parts: list[PartTable] = Field(
        min_length=1, description='[{title = "Week 1", lessons = ["00_the_whole_system"]}]'
    )
    lessons: dict[str, LessonTable] = Field({}, description="{refunds = {minutes = 45}}")


def read_course_file(path: Path) -> CourseFile:
    if path.stat().st_size > MAX_BYTES:
        raise BadFile(f"{path} is over {MAX_BYTES // 1000} kB, too large for a course file.")
    try:
        content = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BadFile(
            f"{path} is not readable TOML: {cause}. Correct it there. Put text in straight "
            'quotes ("), write paths with /, type pasted spaces again, and write each key and '
            "[table] only once."
        ) from None
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise BadFile(f"{path} has format version {version}. Upgrade ordersupport to open it.")
    try:
        return CourseFile.model_validate(content)
    except ValidationError as error:
        # A misspelt key is also a missing one, and its own message is the more useful.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise BadFile(f"{path}: {_explained(dict(problem))}") from None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The nearest of `choices`, or else all of them."""
    choices = list(choices)
    starts = [each for each in choices if word and each.startswith(word)]  # "07" for a lesson
    nearest = starts or difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.55)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."


def _explained(problem: dict[str, Any]) -> str:
    table: type[_Table]
    match problem["loc"]:
        case ("parts", int(index), key, *_):
            table, place = PartTable, f"part {index + 1}"
        case ("lessons", name, key, *_):
            table, place = LessonTable, f"[lessons.{name}]"
        case (key, *_):
            table, place = CourseFile, "the top of the file"
    if problem["type"] == "extra_forbidden":
        if key in {*CourseFile.model_fields, *PartTable.model_fields, *LessonTable.model_fields}:
            advice = "A key belongs to the [table] above it, so move it under the right one."
        else:
            advice = suggestion(key, table.model_fields)
        return f"{place} has the unknown key {key!r}. {advice}"
    example = f"{key} = {table.model_fields[key].description}"
    if problem["type"] == "missing":
        return f"{place} has no {key!r}. Add it, as in {example}."
    cause = "It should be a table" if problem["type"] == "model_type" else problem["msg"]
    return f"{key!r} in {place} is wrong. {cause.replace('Input', 'It')}. Write it like {example}."
