"""What a marks folder remembers of the options, and the words for a change to them."""

import platform
from collections.abc import Iterator, Sequence
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.marks.events import Settings
from ordersupport_classroom.marks.record import Record

# The options that --forget takes, with the settings that each one makes.
OPTIONS = {
    "exercise": ["are_named"],
    "checks": ["checks"],
    "course": ["course", "course_checks"],
    "seed": ["seed"],
    "gradebook": ["gradebook", "gradebook_name", "column"],
    "column": ["column"],
    "groups": ["groups"],
    "due": ["due"],
    "solutions": ["solutions"],
    "no-sandbox": ["no_sandbox"],
}


def updated(old: Settings, out: Path, forget: Sequence[str], **given: object) -> Settings:
    """The folder's settings, without those to `forget`, and with those that were `given`."""
    if unknown := [each for each in forget if each not in OPTIONS]:
        raise ValueError(f"--forget takes one of {', '.join(OPTIONS)}, and not {unknown[0]!r}.")
    changes = {name: getattr(Settings(), name) for each in forget for name in OPTIONS[each]}
    changes |= {name: value for name, value in given.items() if value not in (None, {})}
    new = old.model_copy(update=changes, deep=True)
    if new.no_sandbox != this_place(out):
        new.no_sandbox = ""
    for path in map(Path, new.checks):
        if not path.is_file():
            raise BadFile(
                f"There is no file {path}. Give --checks its path. If this folder was graded with "
                "it and you want it no longer, give --forget checks."
            )
        new.checks[str(path)] = sha256(path.read_bytes())
    return new


def save(record: Record, new: Settings) -> list[str]:
    """Record the settings if they are new, and return what to tell the instructor."""
    old = record.settings
    new.said = list(_differences(old, new)) if old.number else []
    if new.model_dump(exclude={"said"}) != old.model_dump(exclude={"said"}):
        record.add(new)
    return [f"A setting has changed. {text}" for text in new.said]


def remembered(settings: Settings, not_given: Sequence[str]) -> list[str]:
    texts = [f"{o} {text}" for o, text in _described(settings).items() if o[2:] in not_given]
    return [f"This folder remembers {'; '.join(texts)}."] if texts else []


def this_place(out: Path) -> str:
    """A folder that is copied to another machine must not take the choice of no sandbox along."""
    return sha256(ascii((platform.node(), Path.home(), out.resolve())).encode())


def _described(settings: Settings) -> dict[str, str]:
    """The settings that are in force, by the option that gives each."""
    members = sum(map(len, settings.groups.values()))
    texts = {
        "--exercise": ", ".join(settings.exercises) if settings.are_named else "",
        "--checks": ", ".join(settings.checks),
        "--course": settings.course,
        "--seed": "" if settings.seed is None else str(settings.seed),
        "--gradebook": settings.gradebook_name,
        "--column": settings.column,
        "--groups": f"{len(settings.groups)} with {members} members" if members else "",
        "--due": f"{settings.due:%Y-%m-%d %H:%M}" if settings.due else "",
        "--no-sandbox": "(students' code can reach your files)" if settings.no_sandbox else "",
    }
    return {option: text for option, text in texts.items() if text}


def _differences(old: Settings, new: Settings) -> Iterator[str]:
    before, now = _described(old), _described(new)
    for option in {**before, **now}:
        name = option.removeprefix("--")
        if option not in before:
            yield f"{option} {now[option]} is new."
        elif before[option] != now.get(option):
            yield f"{option} was {before[option]}, and is now {now.get(option, 'not given')}."
        elif name in ("checks", "gradebook", "groups") and getattr(old, name) != getattr(new, name):
            yield f"The content of {option} has changed."
        elif name == "course" and old.course_checks != new.course_checks:
            yield "The checks that --course names have changed."
