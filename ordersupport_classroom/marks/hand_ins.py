"""Adds hand-ins to the record, and says which of one id's hand-ins counts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.gradebooks.export import Export
from ordersupport_classroom.intake.archives import ONE_STUDENT, File, unreadable
from ordersupport_classroom.intake.submission import Submission, digest_of, latest_of
from ordersupport_classroom.marks.events import HandIn, KeptFile
from ordersupport_classroom.marks.record import Record

NOBODY = "nobody"  # under belongs_to, it sets work aside


def add_hand_ins(
    record: Record, submissions: Sequence[Submission], source: Path, export: Export | None
) -> list[str]:
    """Add what is new, and return notes. Adding an old download again changes nothing."""
    origin, notes = str(source.resolve()), []
    by_first_id: dict[str, list[HandIn]] = {}
    for each in (each for some in record.hand_ins.values() for each in some):
        by_first_id.setdefault(each.first_id or each.id, []).append(each)
    given: list[HandIn] = []
    taken = {*record.hand_ins, *(each.id for each in submissions)}
    # Two sections may each have a kim.ipynb. A later download of one class has mostly known names.
    known = sum(each.id in by_first_id for each in submissions)
    is_same_class = known > 1 and known > len(submissions) / 2
    with record.transaction():
        # Where a mailed file lies beside a download, it is taken to be the later one.
        for submission in sorted(submissions, key=lambda each: each.source == "folder"):
            new, earlier = _kept(record, submission, origin), by_first_id.get(submission.id, [])
            given.append(new)
            same = [each for each in earlier if _identity(each) == _identity(new)]
            from_here = [each for each in earlier if each.origin == origin]
            is_same_source = bool(from_here) and source.is_dir()
            in_a_class = is_same_class or is_same_source
            if not earlier:
                record.add(new)
            elif _is_one_person(record, submission, earlier, export, in_a_class):
                # A source whose content has changed is new, even if it has gone back to old files.
                if not same or (from_here and from_here[-1] not in same):
                    record.add(new)
            elif not same:
                names = (f"{submission.id} ({number})" for number in count(2))
                new.first_id = submission.id
                new.facts.id = next(name for name in names if name not in taken)
                record.add(new)
            elif len(submissions) == 1 and all(each.origin != origin for each in same):
                notes.append(
                    f"{submission.id} is the same as the work recorded under {same[0].id!r}. If it "
                    "is another student's too, name both under belongs_to, with ; between them."
                )
    if ids := _passed_over(record, given):
        notes.append(
            f"Another hand-in than the one just given counts for {', '.join(ids)}. To choose, "
            "open the student's history in `ordersupport mark`."
        )
    return notes


def _passed_over(record: Record, given: Sequence[HandIn]) -> list[str]:
    """The ids for which the record has these files, and other files count."""
    counting = {number for _, number in counting_work(record)}
    ids = []
    for new in given:
        own = record.hand_ins.get(new.id, [])
        counts = [each.version for each in own if each.number in counting]
        if counts and new.version not in counts and any(e.version == new.version for e in own):
            ids.append(new.id)
    return ids


def _identity(hand_in: HandIn) -> list[object]:
    facts = hand_in.facts
    return [facts.digest, facts.attempt, facts.uploads, facts.late, facts.has_copy]


def _is_one_person(
    record: Record,
    submission: Submission,
    earlier: Collection[HandIn],
    export: Export | None,
    in_a_class: bool,
) -> bool:
    """Whether new work with a known id is from the same student. A file's name alone is no id."""
    if submission.source != "folder" or not any(each.files for each in earlier):
        return True
    if record.latest(submission.id, "belongs_to") or any(each.first_id for each in earlier):
        return False
    if submission.names_nobody:
        return False
    return bool(export.rows_for(submission)) if export else in_a_class


def _kept(record: Record, submission: Submission, origin: str) -> HandIn:
    files = submission.files
    try:
        ONE_STUDENT.enforce("This submission", len(files), sum(each.size for each in files))
    except BadFile as error:
        files = [unreadable(["*"], error)]
    kept, readable = [], []
    for file in files:
        kept.append(new := KeptFile(parts=file.parts, size=file.size, saved=file.saved))
        try:
            content = file.read()
        except BadFile as error:
            new.damage = str(error)
        except OSError as error:
            new.failure = f"{file.path} could not be opened: {error.strerror}"
        else:
            new.sha256 = record.keep(content)
            file = replace(file, load=partial(bytes, content))
        readable.append(file if new.sha256 else _file(record, new))
    facts = replace(submission, files=[], digest=digest_of(readable))
    return HandIn(origin=origin, facts=facts, files=kept)


def _submission(record: Record, hand_in: HandIn) -> Submission:
    return replace(hand_in.facts, files=[_file(record, each) for each in hand_in.files])


def _file(record: Record, kept: KeptFile) -> File:
    if kept.sha256:
        return File(kept.parts, kept.size, kept.saved, partial(record.content, kept.sha256))
    error = BadFile(kept.damage) if kept.damage else OSError(kept.failure)
    return unreadable(kept.parts, error, kept.size)


def counting_work(record: Record) -> Iterator[tuple[Submission, int]]:
    """For each id that is not set aside, the work that counts and when it reached the record."""
    for id_, hand_ins in record.hand_ins.items():
        owner, choice = record.latest(id_, "belongs_to"), record.latest(id_, "counts")
        if owner and str(owner.value).lower() == NOBODY:  # which says nothing of later work
            hand_ins = [each for each in hand_ins if each.number > owner.number]
        if not hand_ins:
            continue
        hand_ins, is_certain = _in_order(hand_ins)
        versions = [each.version for each in hand_ins]
        if choice and choice.value in versions and all(e.number < choice.number for e in hand_ins):
            hand_ins, is_certain = hand_ins[: versions.index(str(choice.value)) + 1], True
        work = latest_of([_submission(record, each) for each in hand_ins])
        if not is_certain:
            doubt = "These files came last, but are dated before another hand-in of this student's."
            work = replace(work, review=[*work.review, doubt])
        yield work, hand_ins[-1].number


def _in_order(hand_ins: list[HandIn]) -> tuple[list[HandIn], bool]:
    """By the LMS's times or upload numbers. Without those, by arrival, which may be wrong."""
    if all(each.facts.attempt for each in hand_ins):
        return sorted(hand_ins, key=lambda each: each.facts.attempt), True
    if all(each.facts.uploads for each in hand_ins):
        return sorted(hand_ins, key=lambda each: max(map(int, each.facts.uploads))), True
    dates = {
        each.version: max((file.saved for file in each.files), default=()) for each in hand_ins
    }
    return hand_ins, dates[hand_ins[-1].version] == max(dates.values())
