"""The seven documents that the owner of an assistant keeps, as templates to copy."""

from pathlib import Path

from ordersupport.storage.folders import data_folder

TEMPLATES = (
    "architecture.md",
    "decision_log.md",
    "failure_register.md",
    "runbook.md",
    "evaluation_set.json",
    "cost_ledger.csv",
    "postmortem.md",
)


def copy_templates(folder: str | Path) -> list[str]:
    """Copy into `folder` the templates that it lacks, and name them. What is there is kept."""
    folder = Path(folder).expanduser()
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file. Name a folder for the documents.")
    folder.mkdir(parents=True, exist_ok=True)
    missing = [name for name in TEMPLATES if not (folder / name).exists()]
    for name in missing:
        template = (data_folder() / "templates" / name).read_bytes()
        with (folder / name).open("xb") as copy:
            copy.write(template)
    return missing
