"""This module sorts a download's files by student. An odd name affects only its own file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PurePath

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.intake.archives import COPY_MARK, ONE_CLASS, File, files_inside
from ordersupport_classroom.intake.lms_names import (
    blackboard_titles,
    from_lms_name,
    plain_id,
    read_receipt,
)
from ordersupport_classroom.intake.submission import Submission, could_be_work, latest_of

WORKSPACE_FOLDERS = {"exercises", "notebooks", "data", "lab", "implementation"}
GENERAL_WORDS = re.compile(
    r"(answer|archive|assignment|copy|download|exercise|final|homework|hw|late|mailed|my|new"
    r"|notebook|of|solution|source|submission|untitled|v|week|work)s?"
)
YEAR = re.compile(r"20[23]\d")


@dataclass
class Download:
    submissions: list[Submission]
    strays: list[str]  # files that belong to nobody


def sort_download(
    files: Sequence[File], exercise_names: Collection[str], name: str = ""
) -> Download:
    """`name` is that of the zip or the folder. It is the id, if all is one student's work."""
    visible, strays = _unwrapped([f for f in files if not _is_hidden_entry(f)], exercise_names)
    strays += [file.path for file in files if _is_hidden_entry(file)]
    pieces: dict[str, list[Submission]] = defaultdict(list)
    loose = []
    for file, piece in _with_lms_names(_with_downloads_opened(visible), exercise_names):
        if piece:
            pieces[piece.id].append(
                replace(piece, other_ids=[plain_id(file)], origin=file.parts[0])
            )
        elif _is_hidden_entry(file):  # inside a folder that held the whole class
            strays.append(file.path)
        elif len(file.parts) > 1 or could_be_work(file):
            pieces[plain_id(file)].append(_named_by_path(file))
        else:
            loose.append(file)
    if _is_one_hand_in(name, pieces, exercise_names):
        id_ = PurePath(name).stem if name.lower().endswith(".zip") else name
        whole = Submission(id_, "", files=list(files), origin=name)
        return Download([_joined([whole], exercise_names)], [])
    for file in loose:  # such as Ann.pdf, beside Ann.ipynb
        if plain_id(file) in pieces:
            pieces[plain_id(file)].append(_named_by_path(file))
        else:
            strays.append(file.path)
    return Download([_joined(each, exercise_names) for each in pieces.values()], strays)


def _is_hidden_entry(file: File) -> bool:
    return replace(file, parts=file.parts[:1]).is_hidden


def _named_by_path(file: File) -> Submission:
    inner = replace(file, parts=file.parts[1:] or file.parts)
    return Submission(plain_id(file), "", files=[inner], origin=file.parts[0])


def _names_nobody(id_: str, exercise_names: Collection[str]) -> bool:
    """Whether only general words and small numbers are in it, as in "Copy of 06_turn_cap (2)"."""
    rest = COPY_MARK.sub("", f"{id_}.ipynb").removesuffix(".ipynb").lower()
    for name in sorted({*exercise_names, *WORKSPACE_FOLDERS}, key=len, reverse=True):
        rest = rest.replace(name.lower(), "work")
    words = re.findall(r"[^\W\d_]+|\d{3,}", rest)
    return bool(words) and all(map(GENERAL_WORDS.fullmatch, words))


def _is_one_hand_in(
    name: str, pieces: dict[str, list[Submission]], exercise_names: Collection[str]
) -> bool:
    """Whether this is one student's workspace, or their zip of one exercise."""
    if not name or any(each.source != "folder" for some in pieces.values() for each in some):
        return False
    if len(pieces) == 1:
        return name.lower().endswith(".zip") and _names_nobody(next(iter(pieces)), exercise_names)
    others = pieces.keys() - set(exercise_names)
    return bool(others) and others <= WORKSPACE_FOLDERS and len(pieces.keys() - others) <= 1


def _with_lms_names(
    files: Sequence[File], exercise_names: Collection[str]
) -> list[tuple[File, Submission | None]]:
    """Each file, with what its name says if an LMS gave it that name."""
    files = sorted(files, key=lambda file: file.parts)
    titles = _title_votes(files)
    named = [(file, from_lms_name(file, titles)) for file in files]
    canvas = [piece for _, piece in named if piece and piece.uploads]
    # Canvas gives each upload a new id. So ann_2026_10_loop and bo_2026_10_loop are not its names.
    names: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in canvas:
        names[each.id, each.uploads[0]].add(each.name)
    is_lookalike = _only_look_like_canvas(canvas, exercise_names)

    def is_sure(piece: Submission) -> bool:
        return not piece.uploads or not (is_lookalike or len(names[piece.id, piece.uploads[0]]) > 1)

    return [(file, piece if piece and is_sure(piece) else None) for file, piece in named]


def _only_look_like_canvas(pieces: Sequence[Submission], exercise_names: Collection[str]) -> bool:
    """In cs101_2026_1001_ann, the place of Canvas's id holds something that a class shares.

    Such files are kept apart. At worst one student then has two hand-ins, and both are listed.
    """
    stems: dict[str, list[str]] = defaultdict(list)
    for piece in pieces:
        if piece.files[0].suffix in (".ipynb", ".zip"):
            stems[piece.id].append(PurePath(piece.files[0].plain_name).stem)
    if len(stems) == 1:
        [(id_, own)] = stems.items()
        if YEAR.fullmatch(id_) or max(Counter(own).values()) > 2:
            return True
    return bool(stems) and all(
        sum(not _names_nobody(stem, exercise_names) for stem in set(own)) > 1
        for own in stems.values()
    )


def _title_votes(files: Iterable[File]) -> Counter[str]:
    """Each student votes for every Blackboard title that their file names could have.

    A receipt names the username, so it gives the true title a second vote.
    """
    voters = set()
    for file in files:
        splits = blackboard_titles(file)
        first_line = read_receipt(file).text.partition("\n")[0] if splits else ""
        voters |= {(title, user, False) for title, user in splits}
        voters |= {(title, user, True) for title, user in splits if f"({user})" in first_line}
    return Counter(title for title, _, _ in voters)


def _unwrapped(files: list[File], exercise_names: Collection[str]) -> tuple[list[File], list[str]]:
    """Drop the folders that hold the whole class, as zipping a folder leaves them."""
    strays: list[str] = []
    while True:
        work = [file for file in files if _is_handed_in(file)]
        if len({file.parts[0] for file in work}) != 1 or len(work[0].parts) == 1:
            return files, strays
        inside = [replace(file, parts=file.parts[1:]) for file in work]
        if _is_lms_name(work[0]) or _is_one_student(inside, exercise_names):
            return files, strays
        strays += [file.path for file in files if not _is_handed_in(file)]
        files = inside


def _is_one_student(files: list[File], exercise_names: Collection[str]) -> bool:
    if any(map(_is_lms_name, files)):
        return False
    entries = [file for file in files if _is_handed_in(file)]
    if len(entries) <= 1 and all(len(file.parts) == 1 for file in files):
        return True
    return all(plain_id(file) in (*WORKSPACE_FOLDERS, *exercise_names) for file in entries)


def _with_downloads_opened(files: Sequence[File]) -> list[File]:
    """A whole download may lie beside a file that came by mail, as a zip or as a folder."""
    opened = []
    for top, group in groupby(sorted(files, key=lambda f: f.parts), lambda f: f.parts[0]):
        entry, inside = list(group), []
        if len(entry[0].parts) > 1:
            inside = [replace(file, parts=file.parts[1:] or file.parts) for file in entry]
        elif entry[0].is_zip and not _is_lms_name(entry[0]):
            with suppress(BadFile, OSError):  # marking reports it
                inside = files_inside(entry[0], ONE_CLASS)
        is_download = not _is_lms_name(entry[0]) and _is_download(top, inside)
        opened += inside if is_download else entry
    return opened


def _is_download(name: str, files: Sequence[File]) -> bool:
    found = [piece for file in files if (piece := from_lms_name(file, {}))]
    is_certain = "submissions" in name.lower() or any(each.source != "canvas" for each in found)
    return len(found) > len(files) / 2 and (is_certain or len({each.id for each in found}) > 1)


def _is_handed_in(file: File) -> bool:
    """Whether it could be a student's, and not a loose file such as the download's index."""
    return len(file.parts) > 1 or _is_lms_name(file) or could_be_work(file)


def _is_lms_name(file: File) -> bool:
    return from_lms_name(file, {}) is not None


def _joined(pieces: list[Submission], exercise_names: Collection[str]) -> Submission:
    """Join all the files that have one student's id into one submission."""
    names = list(dict.fromkeys(piece.name for piece in pieces if piece.name))
    attempts = []
    for _, group in groupby(sorted(pieces, key=lambda p: p.attempt), lambda p: p.attempt):
        same = list(group)
        attempt = max(same, key=lambda piece: (piece.source != "folder", piece.return_as))
        files = [file for piece in same for file in piece.files]
        notes = [note for piece in same for note in piece.notes]
        is_late = any(piece.late for piece in same)
        attempts.append(replace(attempt, files=files, notes=notes, late=is_late))
    joined = replace(
        latest_of(attempts),
        name=names[0] if names else pieces[0].id,
        other_ids=sorted({each for piece in pieces for each in piece.other_ids}),
        uploads=[each for piece in pieces for each in piece.uploads],
        origin=", ".join(dict.fromkeys(piece.origin for piece in pieces)),
    )
    if joined.source != "folder":
        joined.evidence = f"{joined.source.title()} put the id {joined.id} in the file's name."
    elif _names_nobody(joined.id, exercise_names):
        joined.evidence = f"The name {joined.id} says nothing of whose it is."
        joined.names_nobody = True
    else:
        joined.evidence = f"Its file or folder is called {joined.id}."
    if len(names) > 1:
        joined.review = [*joined.review, f"This id has files under {' and '.join(names)}."]
    return joined
