"""Sets of files, in a folder, a zip or memory. A file's name is its path, with forward slashes."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

Files = Mapping[str, bytes]


def paths_in(folder: Path) -> dict[str, Path]:
    paths = filter(Path.is_file, sorted(folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): path for path in paths}


def visible_paths_in(folder: Path) -> dict[str, Path]:
    return {name: path for name, path in paths_in(folder).items() if not is_hidden(name)}


def is_hidden(name: str) -> bool:
    """Whether it is a hidden file, a checkpoint or a cache, or is inside one."""
    return any(part.startswith((".", "__pycache__")) for part in name.split("/"))


def read_files(folder: Path) -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in paths_in(folder).items()}


def write_files(folder: Path, files: Files) -> None:
    """Use this for a scratch folder. Unlike `write_file`, it does not wait for the disk."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def zipped(files: Files, compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):  # a ZipInfo has a fixed date, so equal files give equal bytes
            archive.writestr(zipfile.ZipInfo(name), files[name], compression)
    return buffer.getvalue()


def unzipped(content: bytes) -> dict[str, bytes]:
    """It sets no limit on size, so it is not for a file from a student."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {each.filename: archive.read(each) for each in archive.filelist if not each.is_dir()}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
