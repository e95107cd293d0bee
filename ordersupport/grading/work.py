"""Which exercises are in one student's files, and which notebook counts for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from ordersupport.course.exercise import Exercise
from ordersupport.course.handin import MAX_SIDE_FILE_BYTES, read_side_files
from ordersupport.course.registry import recognise
from ordersupport.grading.answers import Answers
from ordersupport.grading.archives import File, with_zips_opened
from ordersupport.grading.notebook import Cell, read_cells
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile

RELEASED = COURSE_ROOT / "exercises"
SUPPORTING = {".py", ".toml", ".json", ".md", ".txt", ".csv"}  # what an answer may import or read
COPY_MARK = re.compile(r"(?: ?\((\d{1,4})\)|-(?:Copy)?(\d{1,4}))(?=\.\w+$)")
WRITEFILE = re.compile(r"\s*%%(?:write)?file +([\w./-]+) *\n(.*)", re.S)


@dataclass
class Work:
    """All that is needed to mark one exercise."""

    exercise: Exercise
    file: File | None  # the lab's paper path needs no notebook
    answers: Answers
    side_files: dict[str, str] = field(default_factory=dict)  # the text that checks are given
    on_disk: dict[str, bytes] = field(default_factory=dict)  # by path in the scratch folder
    review: list[str] = field(default_factory=list)

    @property
    def is_begun(self) -> bool:
        templates = _templates(self.exercise.name, tuple(self.exercise.side_files))
        return any(map(self.answers.is_worked, self.exercise.answer_names)) or any(
            text != templates.get(name) for name, text in self.side_files.items()
        )


def find_work(
    files: Sequence[File], known: Sequence[Exercise], wanted: Sequence[Exercise]
) -> tuple[list[Work], list[str]]:
    """The work to mark, and the problems for a person. Without `wanted`, any exercise counts."""
    try:
        files = with_zips_opened(files)
    except BadFile as error:
        return [], [str(error)]
    candidates, problems, others = [], [], []
    for file in (file for file in files if file.suffix == ".ipynb"):
        try:
            cells = read_cells(file.read(), file.path)
            exercise = _exercise_of(file, cells, known, wanted)
            if exercise and exercise in (wanted or known):
                answers = Answers(cells, exercise.answer_names, _starter(exercise.name))
                candidates.append(Work(exercise, file, answers))
            else:
                found = f"exercise {exercise.name}" if exercise else "no exercise that we know"
                others.append(f"{file.path} is {found}")
        except BadFile as error:
            problems.append(str(error))
    works = [
        work
        for exercise in wanted or known
        if (work := _work_on(exercise, [c for c in candidates if c.exercise is exercise], files))
    ]
    # A whole workspace holds every exercise, most of them untouched.
    works = works if wanted else [work for work in works if work.is_begun] or works
    if not works and not problems:
        handed_in = (
            others or [f"{file.path} is not a notebook" for file in files] or ["it is empty"]
        )
        problems.append(f"Nothing here can be marked: {'; '.join(handed_in[:5])}.")
    return works, problems


def _exercise_of(
    file: File, cells: Sequence[Cell], known: Sequence[Exercise], wanted: Sequence[Exercise]
) -> Exercise | None:
    """By its code, else by code that ended up in text cells, else by its name or as told."""
    for in_code in (True, False):
        lines = (line for c in cells if c.is_code == in_code for line in c.source.split("\n"))
        source = "\n".join(line[:300] for line in lines if line.strip())
        if exercise := recognise(source, wanted) or recognise(source, known):
            return exercise
    named = (each for each in known if plain_name(file) == f"{each.name}.ipynb".lower())
    return next(named, wanted[0] if len(wanted) == 1 else None)


def _work_on(exercise: Exercise, candidates: list[Work], files: Sequence[File]) -> Work | None:
    begun = [each for each in candidates if each.is_begun]
    ranked = sorted(begun or candidates, key=lambda each: _recency(each.file))
    work = ranked[-1] if ranked else Work(exercise, None, Answers([], exercise.answer_names))
    if len({tuple(each.answers.cells) for each in begun}) > 1:
        paths = [each.file.path for each in ranked if each.file]
        work.review.append(f"{paths[-1]} is marked, as the latest of: {', '.join(paths)}.")
    for name in exercise.side_files:
        copies = [file for file in files if plain_name(file) == PurePosixPath(name).name.lower()]
        if copies and (raw := _read_small(max(copies, key=_recency), work)) is not None:
            work.side_files[name] = raw.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if not work.file and not work.side_files:
        return None
    expected = [each.name for each in exercise.written if each.name in exercise.side_files]
    if missing := [name for name in expected if name not in work.side_files]:
        work.review.append(f"These files were not found: {', '.join(missing)}.")
    for file in sorted((file for file in files if file.suffix in SUPPORTING), key=_recency):
        if file.size <= MAX_SIDE_FILE_BYTES and (raw := _read_small(file, work)) is not None:
            work.on_disk |= dict.fromkeys(_places(file, work), raw)
    for cell in work.answers.cells:
        if cell.is_code and (written := WRITEFILE.fullmatch(cell.source)):
            work.on_disk[written[1]] = written[2].encode()
    return work


def _read_small(file: File, work: Work) -> bytes | None:
    try:
        if file.size > MAX_SIDE_FILE_BYTES:
            raise BadFile(f"{file.path} is over {MAX_SIDE_FILE_BYTES // 10**6} MB. Shorten it.")
        return file.read()
    except BadFile as error:
        work.review.append(str(error))
        return None


def _places(file: File, work: Work) -> set[str]:
    """Where an answer may look for a file. An LMS flattens folders and renames second uploads."""
    beside = work.file.parts[:-1] if work.file else ()
    folders = file.parts[len(beside) : -1] if file.parts[: len(beside)] == beside else ()
    folders = tuple(part for part in folders if not part.lower().endswith(".zip"))
    names = {file.parts[-1], COPY_MARK.sub("", file.parts[-1])}
    homes = {PurePosixPath(*folders)}
    if work.exercise.side_files and folders[:1] != (work.exercise.name,):
        homes |= {
            PurePosixPath(work.exercise.name, side).parent for side in work.exercise.side_files
        }
    return {str(home / name) for home in homes for name in names}


def plain_name(file: File) -> str:
    """Without the "-1" or " (1)" that a second copy gains."""
    return COPY_MARK.sub("", file.parts[-1]).lower()


def _recency(file: File | None) -> tuple[tuple[int, ...], int]:
    mark = file and COPY_MARK.search(file.parts[-1])
    return file.saved if file else (), int(mark[1] or mark[2]) if mark else 0


@cache
def _starter(name: str) -> list[Cell]:
    path = RELEASED / f"{name}.ipynb"
    return read_cells(path.read_bytes(), str(path)) if path.is_file() else []


@cache
def _templates(name: str, side_files: tuple[str, ...]) -> dict[str, str]:
    return read_side_files(Exercise(name, "", (), side_files=side_files), Path(RELEASED, name))
