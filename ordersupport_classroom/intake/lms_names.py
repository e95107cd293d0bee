"""This module reads the names that Moodle, Brightspace, Blackboard and Canvas give to files."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import Decoded, decode
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.submission import Submission

MAX_NAME = 255  # no file system allows a longer one
ATTEMPT = "%Y-%m-%d-%H-%M-%S"

# A team that is in no group has no number. "Participant" stands for a name that is hidden.
MOODLE = re.compile(
    r"(?P<prefix>(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_$)?)_?(?P<file>.*)"
)
BRIGHTSPACE = re.compile(
    r"(?P<prefix>(?P<id>\d+)-\d+ - (?P<name>.+?) ?- "
    r"(?P<when>[^-]*\b\d{4}\b[^-]*?\d(?: ?[AaPp]\.?[Mm]\.?)?))(?: - (?P<file>.+))?"
)
# The word before the time is "attempt" in the course's language.
BLACKBOARD = re.compile(
    r"(?P<both>.+_.+)_[^\W\d_]+_(?P<attempt>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|(?P<receipt>\.txt))"
)
_NAMED = r"(?P<name>.*?)_(?P<late>LATE_|late_)?"
CANVAS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<late>LATE_|late_)?anon_(?P<id>[0-9A-Za-z]+)_(?:(?P<upload>\d+)_)?(?P<file>.+)",
        r"(?P<name>.*?)(?P<id>[1-9]\d*)(?P<quiz>_question_\d+)_(?P<upload>\d+)_(?P<file>.+)",
        # Long numbers first, because a group may be called "team_1".
        _NAMED + r"(?P<id>[1-9]\d{2,})_(?P<upload>[1-9]\d{2,})_(?P<file>.+)",
        _NAMED + r"(?P<id>[1-9]\d*)_(?P<upload>[1-9]\d*)_(?P<file>.+)",
        _NAMED + r"(?P<id>\d+)_(?P<file>(?:text|link)\.html)",
    )
]


def from_lms_name(file: File, titles: Mapping[str, int]) -> Submission | None:
    """`titles` counts the students whose Blackboard file names could have each title."""
    if len(file.parts[0]) > MAX_NAME:
        return None
    return _moodle(file) or _brightspace(file) or _blackboard(file, titles) or _canvas(file)


def blackboard_titles(file: File) -> set[tuple[str, str]]:
    """Returns each split of the name into a title and a username: both may hold "_"."""
    if len(file.parts[0]) > MAX_NAME or not (match := BLACKBOARD.fullmatch(file.parts[0])):
        return set()
    both = match["both"]
    return {(both[:at], both[at + 1 :]) for at in range(1, len(both) - 1) if both[at] == "_"}


def _moodle(file: File) -> Submission | None:
    if not (match := MOODLE.fullmatch(file.parts[0])):
        return None
    return Submission(
        match["id"] or match["name"],
        match["name"],
        "moodle",
        files=[_renamed(file, match["file"])],
        return_as=f"{match['prefix']}{'_' if match['file'] else '/'}feedback.html",
    )


def _brightspace(file: File) -> Submission | None:
    if not (match := BRIGHTSPACE.fullmatch(file.parts[0])):
        return None
    return Submission(
        match["id"],
        match["name"].strip(),
        "brightspace",
        files=[_renamed(file, match["file"])],
        return_as=f"{match['prefix']}{' - ' if match['file'] else '/'}feedback.html",
        attempt=_brightspace_time(match["when"]),
    )


def _brightspace_time(text: str) -> str:
    """The text is like "Oct 3, 2026 344 PM". A date in another language gives no time."""
    text = re.sub(r"(\d{1,2})[:_]?(\d\d) ?([AP]M)?$", r"\1:\2 \3", text.upper().replace(".", ""))
    for day in ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y"):
        for time in ("%I:%M %p", "%H:%M"):
            with suppress(ValueError):
                when = datetime.strptime(text.replace(",", "").strip(), f"{day} {time}")
                return when.strftime(ATTEMPT)
    return ""


def _blackboard(file: File, titles: Mapping[str, int]) -> Submission | None:
    match = BLACKBOARD.fullmatch(file.parts[0])
    if not match or len(file.parts) > 1 or not (splits := blackboard_titles(file)):
        return None
    # The real title is the one that most students share, and of those the longest.
    _, username = max(splits, key=lambda split: (titles.get(split[0], 0), len(split[0])))
    submission = Submission(username, "", "blackboard", attempt=match["attempt"])
    if not match["receipt"]:
        return replace(submission, files=[_renamed(file, match["file"])])
    receipt = read_receipt(file)
    submission.notes = [receipt.warning] if receipt.warning else []
    if named := re.match(rf"[^:\n]*: *(.+) \({re.escape(username)}\)", receipt.text[:500]):
        submission.name = named[1]
    typed = (
        r"(?m)^(?:Submission Field|Comments):\s*\n(?!\s*(?:There (?:is|are) no|Files:|Comments:))"
    )
    if re.search(typed, receipt.text):
        submission.files = [_renamed(file, "what the student typed.txt")]
    return submission


def read_receipt(file: File) -> Decoded:
    """A Blackboard receipt starts "Name: First Last (username)", in the course's language."""
    with suppress(BadFile, OSError):
        if file.suffix == ".txt" and file.size < 10**6:
            return decode(file.read(), file.path)
    return Decoded("", "utf-8")


def _canvas(file: File) -> Submission | None:
    matches = (pattern.fullmatch(file.parts[0]) for pattern in CANVAS)
    if len(file.parts) > 1 or not (match := next(filter(None, matches), None)):
        return None
    found = match.groupdict("")
    submission = Submission(found["id"], found.get("name", ""), "canvas", bool(found.get("late")))
    submission.is_id_sure = "quiz" not in found
    submission.files = [_renamed(file, found["file"])]
    if upload := found.get("upload"):  # Canvas gives no dates, but a later upload has a higher id
        submission.files = [replace(submission.files[0], saved=(int(upload),))]
        submission.uploads = [upload]
        submission.return_as = f"{file.parts[0].removesuffix(found['file'])}feedback.html"
    elif not re.fullmatch(r"(text|link)\.html", found["file"]):
        return None
    return submission


def _renamed(file: File, own_name: str | None) -> File:
    return replace(file, parts=tuple(filter(None, (own_name, *file.parts[1:]))) or file.parts)


def plain_id(file: File) -> str:
    """With no LMS, the student's id is the folder's name, or the file's without its suffixes."""
    if len(file.parts) > 1:
        return file.parts[0]
    return re.sub(r"(?i)(?<=.)\.ipynb$", "", PurePosixPath(file.parts[0]).stem)
