"""Writing a file so that an interruption never leaves half of one."""

from pathlib import Path


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content)
    try:
        draft.replace(path)
    except PermissionError:  # Windows, while a spreadsheet has the file open
        draft.unlink()
        raise PermissionError(f"{path} cannot be replaced. Close it and run this again.") from None
