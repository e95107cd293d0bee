"""The parts of a saved notebook that the book relies on."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from ordersupport.storage.jsonfile import decode_json


def _joined(saved: object) -> object:
    is_lines = isinstance(saved, list) and all(isinstance(line, str) for line in saved)
    text = "".join(saved) if is_lines else saved  # type: ignore[arg-type]
    # Half of a surrogate pair is valid in JSON, but cannot be written as UTF-8.
    return text.encode(errors="replace").decode() if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(_joined)]  # saved whole, or as a list of lines
Formats = dict[str, Annotated[Any, BeforeValidator(_joined)]]  # by media type


class SavedOutput(BaseModel):
    output_type: Literal["stream", "error", "display_data", "execute_result"]
    name: str = ""  # of a stream
    text: Text = ""
    data: Formats = {}
    metadata: dict[str, Any] = {}
    ename: Text = ""
    evalue: Text = ""
    traceback: list[Text] = []


class Folding(BaseModel):
    source_hidden: bool = False
    outputs_hidden: bool = False


class CellMetadata(BaseModel):
    model_config = ConfigDict(extra="allow")

    tags: list[str] = []
    jupyter: Folding = Folding()


class SavedCell(BaseModel):
    cell_type: Literal["code", "markdown", "raw"]
    source: Text
    metadata: CellMetadata = CellMetadata()
    outputs: list[SavedOutput] = []
    attachments: dict[str, Formats] = {}


class Language(BaseModel):
    name: str = "python"


class NotebookMetadata(BaseModel):
    language_info: Language = Language()


class SavedNotebook(BaseModel):
    cells: list[SavedCell]
    metadata: NotebookMetadata = NotebookMetadata()


def decode_notebook(content: bytes, name: str) -> SavedNotebook:
    return decode_json(content, Path(name), SavedNotebook, "a notebook")
