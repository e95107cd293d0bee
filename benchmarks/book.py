"""The time of `ordersupport book`, with its decks, against nbconvert's on the same notebooks.

python benchmarks/book.py
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from ordersupport_classroom.syllabus import load_course, student_files

ROUNDS = 3
MAX_RATIO, MAX_PAGE_BYTES = 2, 1_000_000


def seconds_for(*arguments: str | Path) -> float:
    start = perf_counter()
    subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)
    return perf_counter() - start


def write_notebooks(folder: Path) -> list[Path]:
    """A lesson and its exercise have the same name, so each gets its folder's name in front."""
    for name, data in student_files(load_course()).items():
        if name.endswith(".ipynb"):
            (folder / name.replace("/", "-")).write_bytes(data)
    return sorted(folder.glob("*.ipynb"))


def main(folder: Path) -> bool:
    notebooks = write_notebooks(folder)
    ours, theirs = [], []
    for _ in range(ROUNDS):  # in turns, so that a busy moment does not fall on one of them
        ours.append(seconds_for("ordersupport", "book", folder / "book"))
        theirs.append(seconds_for("nbconvert", "--to=html", *notebooks))
    ratio = min(ours) / min(theirs)
    print(f"{len(notebooks)} notebooks, best of {ROUNDS}, with Python's start.")
    print(f"Book: {min(ours):.1f} s. nbconvert: {min(theirs):.1f} s. Ratio: {ratio:.2f}")
    pages = folder.glob("book/**/*.html")
    sizes = {page.relative_to(folder).as_posix(): page.stat().st_size for page in pages}
    largest = max(sizes, key=sizes.__getitem__)
    decks = sum(name.endswith(".slides.html") for name in sizes)
    print(f"{len(sizes) - decks} pages and {decks} decks.")
    print(f"The largest is {largest}: {sizes[largest] / 1000:.0f} kB.")
    return ratio <= MAX_RATIO and sizes[largest] < MAX_PAGE_BYTES


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch)) else "The book misses its target.")
