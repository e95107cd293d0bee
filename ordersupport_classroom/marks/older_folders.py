"""Makes a record for a folder of release 1.0.0 or 1.1.0, and keeps a copy of that folder."""

import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import all_exercises
from ordersupport.storage.jsonfile import BadFile, parse_json, read_json
from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.gradebooks.reading import export_to_json, read_export
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.lms_names import from_lms_name
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks import events, exports
from ordersupport_classroom.marks.folder import FEEDBACK_ZIP, RECORD, RESULTS, SHEET, is_older
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.roster import Roster
from ordersupport_classroom.marks.saved_exercises import SavedCheck, outline_of
from ordersupport_classroom.marks.sheet import Sheet
from ordersupport_classroom.marks.totals import handed_in_by_most
from ordersupport_classroom.release import SOLUTIONS
from ordersupport_classroom.spreadsheets import id_key, number_in, plain_number

COPY = "before_upgrade"
OLD_STATE = (".saved", ".assignment.json", ".exercises.json")
ORIGIN = "an earlier release"


def open_record(path: Path, private: Sequence[Path] = ()) -> Record:
    """The folder's record. Lock the folder first. `private` has the --checks files."""
    if not (path / RECORD).exists() and is_older(path):
        draft = path / f".{RECORD}.draft"  # so that an upgrade that is interrupted starts again
        draft.unlink(missing_ok=True)
        try:
            _upgrade(path, Record(draft), all_exercises(private))
        except (KeyError, TypeError, ValidationError) as error:
            raise BadFile(
                f"{path} has a damaged file ({error!r}). Restore it from a backup."
            ) from None
        if not (path / COPY).exists():
            left_out = shutil.ignore_patterns(".*")  # the old state is moved there next
            shutil.copytree(path, path / f".{COPY}", ignore=left_out, dirs_exist_ok=True)
            (path / f".{COPY}").rename(path / COPY)
        draft.replace(path / RECORD)
        Path(f"{draft}-journal").unlink(missing_ok=True)
    for name in OLD_STATE if (path / COPY).is_dir() else ():
        if (path / name).exists() and not (path / COPY / name).exists():
            (path / name).replace(path / COPY / name)
    return Record(path / RECORD)


def _upgrade(path: Path, record: Record, exercises: Sequence[Exercise]) -> None:
    totals = {each["id"]: each for each in _read(path / RESULTS).get("students", [])}
    with record.transaction():
        record.add(*_hand_ins(path, record, totals))
    markings = {id_: _marking(path, id_) for id_ in record.hand_ins}
    record.add(*(events.Checked(student=id_, marking=m) for id_, m in markings.items() if m))
    record.add(_settings(path, record, totals, exercises))
    record.add(*_earlier_changes(path, record, totals), events.Upgraded())
    maxima = _read(path / ".assignment.json").get("maxima", {})
    maxima |= {id_: each["max_score"] for id_, each in totals.items()}
    GradedClass(record, maxima)  # which reads the sheet
    if totals:
        record.add(_last_export(GradedClass(record), totals), events.Reported())
    record.add(events.Upgraded())


def _read(path: Path) -> dict[str, Any]:
    return read_json(path, dict[str, Any], "a file of a marks folder", 1) if path.exists() else {}


def _marking(path: Path, id_: str) -> Marking | None:
    name = sha256(ascii(id_).encode())[:24]
    with suppress(BadFile):  # it is missing or damaged, and marking again makes a new one
        return read_json(path / ".saved" / f"{name}.json", Marking, "a saved mark")
    return None


def _hand_ins(path: Path, record: Record, totals: dict[str, Any]) -> list[events.HandIn]:
    students = _read(path / ".saved/submissions.json").get("students", {})
    saved = (each | {"origin": ORIGIN} for some in students.values() for each in some)
    found = list(map(events.HandIn.model_validate, saved)) or list(_without_files(path, totals))
    for each in found:
        for file in (file for file in each.files if file.sha256):
            record.keep((path / ".saved/files" / file.sha256).read_bytes())
        if not each.facts.has_copy:
            each.facts.digest = (_marking(path, each.id) or Marking()).submission
    # These releases took mailed work to be later than the LMS's.
    return sorted(found, key=lambda each: each.facts.source == "folder")


def _without_files(path: Path, totals: dict[str, Any]) -> Iterator[events.HandIn]:
    """Release 1.0.0 kept no files. Its zip has a page for each student, under the LMS's name."""
    names: list[str] = []
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path / FEEDBACK_ZIP) as archive:
        names = archive.namelist()
    for (id_, total), name in zip(totals.items(), chain(names, repeat("")), strict=False):
        work = Submission(id_, total["name"], late=total["late"], has_copy=False)
        named = from_lms_name(File(tuple(name.split("/")), 0, (), bytes), {})
        if named and named.id == id_:
            work.source, work.return_as = named.source, name
        yield events.HandIn(origin=ORIGIN, facts=work, files=[])


def _settings(
    path: Path, record: Record, totals: dict[str, Any], exercises: Sequence[Exercise]
) -> events.Settings:
    common = handed_in_by_most([e["name"] for e in each["exercises"]] for each in totals.values())
    assignment = {"exercises": common, "seen": common} | _read(path / ".assignment.json")
    outlines = _read(path / ".exercises.json").get("exercises")
    settings = events.Settings.model_validate(assignment | {"outlines": outlines or []})
    for exercise in [] if outlines else exercises:
        outline = outline_of(exercise, SOLUTIONS, [])
        marks = (mark for each in record.markings.values() for mark in each.exercises)
        for mark in (each for each in marks if each.exercise == exercise.name and each.results):
            if sum(each.max_points for each in mark.results) != exercise.max_points:
                outline.checks = [  # there were private checks
                    SavedCheck(id=e.check, title=e.title, needs=[], points=e.max_points, area=None)
                    for e in mark.results
                ]
        settings.outlines.append(outline)
    if unknown := set(settings.exercises) - {each.name for each in settings.outlines}:
        raise BadFile(
            f"{path} has the marks of {min(unknown)}. Run `grade` with its --checks file."
        )
    if (export := path / ".saved/export.csv").exists():
        with suppress(BadFile):  # it is one that could not be filled in
            settings.gradebook = record.keep(export_to_json(read_export(export, settings.column)))
            settings.gradebook_name = "the export from before the upgrade"
    return settings


def _earlier_changes(path: Path, record: Record, totals: dict[str, Any]) -> Iterator[events.Change]:
    """The marking page's log, and the comments that were sent. The sheet has the last word."""
    log = path / ".saved/changes.jsonl"
    ids = {id_key(id_): id_ for id_ in record.hand_ins} | {id_: id_ for id_ in record.hand_ins}
    versions = {each.id: events.version_of(each.digest) for each in Roster(record).submissions}
    sheet = Sheet(path / SHEET, {})
    for row in sheet.table.rows:  # it says which files the marks were given to
        id_ = ids.get(row[sheet.columns["id"]]) or ids.get(id_key(row[sheet.columns["id"]]))
        if id_ and (version := row[sheet.columns.get("submission")]):
            versions[id_] = version.lower()
    for line in log.read_bytes().splitlines() if log.exists() else []:
        with suppress(ValueError):  # the half of a line that a killed server left
            change, entries = parse_json(line), []
            for (cell, field), _, text in change["edits"]:
                id_ = ids.get(cell) or ids.get(id_key(cell))
                is_text = field.startswith("comment") or field == "belongs_to"
                value = (text or None) if is_text else number_in(text)
                if id_ and field != "submission":
                    on = versions.get(id_, "v")
                    entries.append(events.Entry(student=id_, field=field, value=value, on=on))
            yield events.Change(what=change["what"], place=change["place"], entries=entries)
    comments = [
        events.Entry(student=id_, field="comment", value=each["comment"], on=versions[id_])
        for id_, each in totals.items()
        if each["comment"] and id_ in versions
    ]
    yield events.Change(what="Upgraded", entries=comments)


def _last_export(graded: GradedClass, totals: dict[str, Any]) -> events.Export:
    """The marks that the earlier release last wrote, so that any difference is reported."""
    preview = exports.Preview(graded)
    for mark in preview.marks.values():
        total = totals.get(mark.student, {"score": None, "max_score": 0, "reasons": []})
        old = f"{plain_number(total['score'])} of {plain_number(total['max_score'])}"
        waits = ("no mark from you yet", "not what the class handed in")
        if total["score"] is None or any(text in " ".join(total["reasons"]) for text in waits):
            old = exports.NO_MARK
        is_scaled = preview.filled and preview.filled.out_of  # else the score went in as it was
        if (mark.mark.partition(",")[0] if is_scaled else mark.mark) != old:
            mark.mark = old
            mark.facts[exports.WAITING] = exports.EARLIER_RULES
    pages = [each["feedback"] for each in totals.values()]
    return events.Export(marks=dict(preview.marks), files=pages)
