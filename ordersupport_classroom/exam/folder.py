"""An exam's folder. No file in it is ever replaced, because a paper may be printed already."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, PlainSerializer

from ordersupport.course.oral import Oral
from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile, read_json, write_json
from ordersupport_classroom.exam.papers import ALL_LESSONS, Paper, kinds_for, make_paper
from ordersupport_classroom.exam.roster import Candidate
from ordersupport_classroom.pages.rendering import file_name, render
from ordersupport_classroom.syllabus import Course

VERSION = 1
PAPERS, KEYS, SEED_FILE = "papers", "keys", "keys/seed.json"
SECRET_BITS = 128


class Settings(BaseModel):
    """What SEED_FILE holds. All the papers of a folder are made with these."""

    format: Literal["ordersupport.exam"] = "ordersupport.exam"
    version: int = VERSION
    seed: Annotated[int, PlainSerializer(str)]  # other programs round a long number in JSON
    lessons: list[str] = sorted(ALL_LESSONS)  # those that the papers ask about
    course_title: str = ""
    is_practice: bool = False


@dataclass
class Added:
    new: list[Paper] = field(default_factory=list)
    kept: list[Paper] = field(default_factory=list)
    different: list[Paper] = field(default_factory=list)  # kept, but not as they would be made now
    to_print: list[Path] = field(default_factory=list)


class ExamFolder:
    def __init__(self, path: Path, seed: int | None = None, is_practice: bool = False) -> None:
        """Nothing is written yet. With no seed, it has the folder's own, or a new secret one."""
        self.path, self.is_new = path, not (path / SEED_FILE).exists()
        _keep_apart(path, is_practice)
        if not self.is_new:
            self.settings = _saved_in(path)
            if seed not in (None, self.settings.seed):
                raise BadFile(
                    f"The papers in {path} have another seed. Leave out --seed to add to them, "
                    "or choose another --out for a new exam."
                )
        elif path.is_file() or any(any((path / name).glob("[!.]*")) for name in (PAPERS, KEYS)):
            raise BadFile(
                f"{path} is in use, and {path / SEED_FILE} is not there. Restore that file, or "
                "choose another --out."
            )
        else:
            seed = secrets.randbits(SECRET_BITS) if seed is None else seed
            self.settings = Settings(seed=seed, is_practice=is_practice)

    def cover(self, course: Course) -> None:
        """Ask only about its lessons. One folder's papers all have the same kinds of question."""
        lessons = [each.name for each in course.entries if not each.is_optional]
        asked = sorted({kind.lesson for kind in kinds_for(lessons)})
        if self.is_new:
            self.settings.lessons, self.settings.course_title = asked, course.title
        elif asked != (earlier := self.settings.lessons):
            raise BadFile(
                f"The papers in {self.path} ask about {', '.join(earlier)}, and this course "
                "has other lessons. Choose another --out, or leave out --course to add to them."
            )

    def paper_for(self, candidate: Candidate, oral: Sequence[Oral] = ()) -> Paper:
        return make_paper(candidate, self.settings.seed, self.settings.lessons, oral)

    def files_of(self, candidate: Candidate) -> dict[str, Path]:
        return {name: self.path / name / file_name(candidate.id) for name in (KEYS, PAPERS)}

    def next_practice(self) -> Candidate:
        numbered = (Candidate(f"practice-{number}") for number in count(1))
        return next(c for c in numbered if not any(map(Path.exists, self.files_of(c).values())))

    def add(self, papers: Sequence[Paper]) -> Added:
        """Write the papers and keys that are missing, or nothing if a pair might not match."""
        added, missing = Added(), dict[Path, bytes]()
        for paper in papers:
            pages = {
                at: self._page(name, [paper]) for name, at in self.files_of(paper.candidate).items()
            }
            present = [at for at in pages if at.exists()]
            changed = [at for at in present if at.read_bytes() != pages[at]]
            if len(present) == len(pages):
                added.kept.append(paper)
                added.different += [paper] if changed else []
            elif changed:
                (lost,) = pages.keys() - present
                raise BadFile(
                    f"{lost} is missing, and a new one might not match {changed[0]}. Restore the "
                    "first, or move the second away to have both made again."
                )
            else:
                added.new.append(paper)
                missing |= {at: pages[at] for at in pages if at not in present}
        if len(added.new) > 1:
            added.to_print = self._next_to_print()
            for name, at in zip((PAPERS, KEYS), added.to_print, strict=True):
                missing[at] = self._page(name, added.new)

        if not (self.path / SEED_FILE).exists():
            write_json(self.path / SEED_FILE, self.settings.model_dump(), overwrite=False)
        for at, content in missing.items():
            write_file(at, content, overwrite=False)
        return added

    def _next_to_print(self) -> list[Path]:
        pairs = (
            [self.path / f"{name}_to_print_{n}.html" for name in (PAPERS, KEYS)] for n in count(1)
        )
        return next(pair for pair in pairs if not any(map(Path.exists, pair)))

    def _page(self, name: str, papers: Sequence[Paper]) -> bytes:
        values = {"papers": papers, "course_title": self.settings.course_title}
        return render(f"{name}.html", "ordersupport_classroom.exam", **values)


def _saved_in(path: Path) -> Settings:
    return read_json(path / SEED_FILE, Settings, "an exam's seed", VERSION)


def _keep_apart(path: Path, is_practice: bool) -> None:
    """A practice folder gets shared, with its seed and all else that is in it."""
    for folder in (path, *path.resolve().parents):
        if (folder / SEED_FILE).exists() and _saved_in(folder).is_practice != is_practice:
            raise BadFile(
                f"{folder} holds {'a real exam' if is_practice else 'practice papers'}. Students "
                "may see practice papers and their seed, so choose an --out outside that folder."
            )
