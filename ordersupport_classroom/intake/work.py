"""This module finds the exercises in one student's files, and the copy of each that counts."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from ordersupport.course.exercise import Exercise
from ordersupport.course.handin import GENERATED, MAX_SIDE_FILE_BYTES, written_answers
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import decode
from ordersupport_classroom.intake.archives import File, with_zips_opened
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.notebook import Cell, Notebook, ParsedNotebooks, is_notebook
from ordersupport_classroom.intake.recognition import Candidate, candidate_for
from ordersupport_classroom.intake.starters import Starter, code_of


@dataclass
class Work:
    """One student's work on one exercise: all that is needed to mark it."""

    exercise: Exercise
    handout: Handout
    others: Sequence[File]  # all that was handed in, apart from exercises and lessons
    candidate: Candidate | None = None  # the lab's paper path needs no notebook
    is_begun: bool = False  # whether the notebook or a side file has been worked in
    side_files: dict[str, str] = field(default_factory=dict)  # the text that checks are given
    review: list[str] = field(default_factory=list)
    # These three are for `lay_out` to fill in.
    on_disk: dict[str, bytes] = field(default_factory=dict)  # by path in the scratch folder
    modules: dict[str, str] = field(default_factory=dict)  # the Python files that it names
    unread: list[str] = field(default_factory=list)  # the files that nothing names

    @property
    def starter(self) -> Starter:
        return self.handout.starter(self.exercise)

    @property
    def file(self) -> File | None:
        return self.candidate.file if self.candidate else None

    @property
    def cells(self) -> list[Cell]:
        return self.candidate.notebook.cells if self.candidate else []

    @cached_property
    def code(self) -> str:
        return "\n".join(cell.source for cell in self.cells if cell.is_code)

    @cached_property
    def filled(self) -> dict[str, str]:
        """The side files that have been worked in."""
        return {name: text for name, text in self.side_files.items() if self.is_filled(name, text)}

    @property
    def has_answers(self) -> bool:
        """Prose alone does not count: it is what is left when a notebook was lost."""
        prose = {each.name for each in self.exercise.written}
        return bool(self.candidate or self.filled.keys() - prose)

    def is_filled(self, name: str, text: str) -> bool:
        """Whether this text of a side file has more than its template."""
        if any(each.name == name for each in self.exercise.written):
            generated = any(block["body"].strip() for block in GENERATED.finditer(text))
            return generated or bool(written_answers(self.exercise, {}, {name: text})[name])
        template = self.handout.templates(self.exercise).get(name, "")
        return not _lines_without_comments(text) <= _lines_without_comments(template)

    def choose(self, copies: Mapping[File, Hashable], worked: Iterable[File]) -> File | None:
        """Choose the latest copy that was worked in. If those differ, tell the instructor."""
        ranked = sorted(worked, key=lambda file: file.recency)
        if len({copies[file] for file in ranked}) > 1:
            paths = [file.path for file in ranked]
            self.review.append(f"{paths[-1]} is marked, as the latest of: {', '.join(paths)}.")
        return ranked[-1] if ranked else max(copies, key=lambda file: file.recency, default=None)

    def read(self, file: File) -> bytes | None:
        try:
            return file.read()
        except BadFile as error:
            self.review.append(str(error))
            return None


class FoundWork(NamedTuple):
    works: list[Work]
    problems: list[str]  # for a person to look at
    unknown: set[str]  # the names of exercises that the grader was not given


def find_work(
    files: Sequence[File],
    known: Sequence[Exercise],
    wanted: Sequence[Exercise],
    handout: Handout,
    notebooks: ParsedNotebooks,
) -> FoundWork:
    """Without `wanted`, every known exercise counts."""
    try:
        files, problems = with_zips_opened(files)
    except BadFile as error:
        return FoundWork([], [str(error)], set())
    hidden = [f"{file.path} is hidden, so it was not read" for file in files if file.is_hidden]
    files = [file for file in files if not file.is_hidden]
    candidates, others = [], []
    for file in files:
        try:
            if not file.saved:  # it comes from `unreadable`, so reading it raises the cause
                file.read()
            if is_notebook(file):
                notebook = notebooks.read(file)
                candidates.append(candidate_for(file, notebook, known, wanted, handout.lessons))
            else:
                others.append(file)
        except BadFile as error:
            problems.append(str(error))
    others += [each.file for each in candidates if not (each.exercise or each.lesson)]
    works = [
        work
        for exercise in wanted or known
        if exercise.side_files or any(each.exercise is exercise for each in candidates)
        if (work := work_on(exercise, handout, candidates, others))
    ]
    # A whole workspace holds every exercise, most of them untouched. And a blank copy beside
    # something that cannot be read is no reason for a 0.
    begun = [work for work in works if work.is_begun]
    works = begun if problems or (begun and not wanted) else works
    if not works and not problems:
        found = [each.description for each in candidates]
        found = found or [f"{file.path} is not a notebook" for file in files]
        found = [*hidden, *found] or ["it is empty"]
        problems.append(f"Nothing here can be marked: {'; '.join(found[:5])}.")
    return FoundWork(works, problems, {each.unknown for each in candidates if each.unknown})


def work_on(
    exercise: Exercise, handout: Handout, candidates: Sequence[Candidate], others: Sequence[File]
) -> Work | None:
    work = Work(exercise, handout, others)
    by_file = {each.file: each for each in candidates if each.exercise is exercise}
    sources = {file: tuple(each.notebook.cells) for file, each in by_file.items()}
    begun = [file for file, each in by_file.items() if _is_begun(each.notebook, work)]
    if chosen := work.choose(sources, begun):
        work.candidate = by_file[chosen]
        if warning := work.candidate.notebook.encoding_warning:
            work.review.append(warning)
    for name in exercise.side_files:
        _read_side_file(work, name)
    if not work.candidate and not work.filled:
        return None
    work.is_begun = bool(begun or work.filled)
    if not work.has_answers:
        work.review.append("There is no readable notebook, and no answer in any other file.")
    # A side file that has no template is one that the notebook writes, such as a recording.
    expected = [each.name for each in exercise.written if each.name in exercise.side_files]
    if work.is_begun and (templates := handout.templates(exercise)):
        expected += [name for name in exercise.side_files if name not in {*templates, *expected}]
    if missing := [name for name in expected if name not in work.side_files]:
        work.review.append(f"These files were not found: {', '.join(missing)}.")
    return work


def _is_begun(notebook: Notebook, work: Work) -> bool:
    """Whether a cell that names an answer is no longer as it was handed out."""
    if notebook.is_as_released:
        return False
    names, given = set(work.exercise.answer_names), work.starter.code_cells
    own = (code for code in map(code_of, notebook.cells) if code not in given)
    return any(names.intersection(re.findall(r"\w+", " ".join(code))) for code in own)


def _read_side_file(work: Work, name: str) -> None:
    copies = (f for f in work.others if f.plain_name == PurePosixPath(name).name.lower())
    texts, warnings = {}, {}
    for file in copies:
        if file.size > MAX_SIDE_FILE_BYTES:
            work.review.append(
                f"{file.path} is over {MAX_SIDE_FILE_BYTES // 10**6} MB. Shorten it."
            )
        elif (raw := work.read(file)) is not None:
            decoded = decode(raw, file.path)
            texts[file], warnings[file] = decoded.text.replace("\r\n", "\n"), decoded.warning
    filled = [file for file, text in texts.items() if work.is_filled(name, text)]
    if chosen := work.choose(texts, filled):
        work.side_files[name] = texts[chosen]
        if warnings[chosen]:
            work.review.append(warnings[chosen])


def _lines_without_comments(text: str) -> set[str]:
    """A template's comments differ from one release to the next."""
    return {line.partition("#")[0].strip() for line in text.split("\n")} - {""}
