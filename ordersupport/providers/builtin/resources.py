"""Whether this computer has the disk space and the memory for a model."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from ordersupport.providers.builtin.errors import SetupError
from ordersupport.providers.builtin.files import FOLDER_VARIABLE, memory_needed, size_text

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # psutil reports the host's memory
DISK_ADVICE = f"Free some space, or set {FOLDER_VARIABLE} to a folder on another disk."


def partial_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def check_room_for(path: Path, size: int) -> None:
    """Refuse a download that would not fit on the disk, or that could never run."""
    if (needed := memory_needed(size)) > (total := total_memory()):
        raise SetupError(
            f"The model needs {size_text(needed)} of memory, and this computer has "
            f"{size_text(total)}. Choose a smaller model, as docs/models.md explains."
        )
    partial = partial_file(path)
    missing = size - (partial.stat().st_size if partial.exists() else 0)
    folder = next(each for each in path.parents if each.exists())
    if missing > (free := shutil.disk_usage(folder).free):
        raise SetupError(
            f"The download needs {size_text(missing)} in {folder}, "
            f"and only {size_text(free)} is free. {DISK_ADVICE}"
        )


def check_memory_to_start(size: int) -> None:
    if (needed := memory_needed(size)) > (usable := usable_memory()):
        raise SetupError(
            f"The model needs {size_text(needed)} of memory, and only {size_text(usable)} is "
            "free. Close other programs and notebooks, or choose a smaller model."
        )


def total_memory() -> int:
    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
        return min(total, int(CONTAINER_LIMIT.read_text(encoding="ascii")))
    return total


def usable_memory() -> int:
    """Windows and macOS enlarge their swap space when they need to. Linux kills a program."""
    if sys.platform != "linux":
        return total_memory()
    return min(total_memory(), psutil.virtual_memory().available + psutil.swap_memory().free)
