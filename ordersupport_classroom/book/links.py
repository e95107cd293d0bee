"""Points each link and picture at its place in the book. What has no place becomes text."""

import base64
import binascii
import posixpath
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from bs4 import Tag

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.book.fragments import data_address
from ordersupport_classroom.book.outputs import BITMAPS
from ordersupport_classroom.book.pages import Cell, Page, anchor_for, read_page
from ordersupport_classroom.file_sets import Files, sha256
from ordersupport_classroom.syllabus.fitting import path_of
from ordersupport_classroom.workspace import CONTENTS

SVG = "image/svg+xml"
PICTURES = {".svg": SVG, ".jpeg": "image/jpeg"} | {end: kind for kind, end in BITMAPS.items()}
LISTED = (".csv", ".json", ".py", ".toml", ".txt", ".yaml", ".yml")  # shown as a page of code
MAX_LISTED_BYTES = 100_000
COPIED = (".pdf", ".jpeg", *BITMAPS.values())
# These suit both themes. Another picture can have black text on no background.
OUR_PICTURES = {f"notebooks/images/{path.name}" for path in COURSE_ROOT.glob("notebooks/images/*")}


class Linker:
    """Reads the pages that it is given, and every file of the course that they link to."""

    def __init__(self, files: Files, titles: Mapping[str, str] | None = None) -> None:
        self._files, self._titles = files, titles or {}
        self._unlinked: list[Page] = []
        self.pages: dict[str, Page] = {}  # by their paths in a workspace
        self.copies: dict[str, bytes] = {}  # pictures and downloads, by their paths in the book
        self.notes: list[str] = []  # what the book had to leave out

    def read(self, sources: Iterable[str]) -> None:
        for source in sources:
            self._page(source)
        while self._unlinked:
            self._link_page(self._unlinked.pop(0))

    def _page(self, source: str) -> Page:
        if source not in self.pages:
            address, title = self._address_of(source), self._titles.get(source, "")
            self.pages[source] = read_page(source, address, self._files[source], title)
            self._unlinked.append(self.pages[source])
        return self.pages[source]

    def _address_of(self, source: str) -> str:
        stem, suffix = posixpath.splitext(source)
        is_free = suffix == ".md" and f"{stem}.ipynb" not in self._files
        return f"{stem}.html" if suffix == ".ipynb" or is_free else f"{source}.html"

    def _link_page(self, page: Page) -> None:
        for cell in filter(None, [page.heading, *page.cells]):
            for fragment in (cell.body, *cell.outputs):
                for link in fragment.soup.find_all("a", href=True):
                    self._link(page, link)
                for picture in fragment.soup.find_all("img"):
                    self._picture(page, cell, picture)

    def _link(self, page: Page, link: Tag) -> None:
        href = str(link["href"])
        if _is_on_the_web(href) or href.startswith("mailto:"):
            return
        source, anchor = path_of(href, page.source), href.partition("#")[2]
        suffix = PurePosixPath(source).suffix.lower()
        content = self._files.get(source)
        is_listed = suffix in LISTED and len(content or b"") <= MAX_LISTED_BYTES
        if source == CONTENTS and content:
            link["href"] = page.link_to("index.html")
        elif content is not None and (suffix in (".ipynb", ".md") or is_listed):
            target = self._page(source)
            link["href"] = page.link_to(target.address) + _place_in(target, unquote(anchor))
        elif content is not None and suffix in COPIED:
            self.copies[source] = content
            link["href"] = page.link_to(source)
        else:
            self.notes.append(
                f"{page.source}: the book has no {href[:80]}, so that link is plain text."
            )
            link.unwrap()

    def _picture(self, page: Page, cell: Cell, picture: Tag) -> None:
        address = str(picture.get("src", ""))
        picture["alt"] = alt = str(picture.get("alt") or "A picture")
        kind, content = self._content_of(page, cell, address)
        is_ours = path_of(address, page.source) in OUR_PICTURES
        if content and kind == SVG:  # as a file, it could be opened alone and run a script
            picture["src"] = data_address(SVG, content)
            if not (is_ours or b"prefers-color-scheme" in content):
                picture["class"] = "on-white"
            elif b'id="figure_1"' in content:  # matplotlib's
                picture["class"] = "plot"
        elif content and kind in BITMAPS:
            name = f"pictures/{sha256(content)[:16]}{BITMAPS[kind]}"
            self.copies[name] = content
            picture["src"], picture["class"] = page.link_to(name), "on-white"
        else:
            self.notes.append(
                f"{page.source}: the picture {address[:80]} is left out. Attach a PNG, JPEG or SVG "
                "file to the cell, or add one to the lesson's `files`."
            )
            is_link = _is_on_the_web(address) and not picture.find_parent("a")
            picture.name = "a" if is_link else "span"
            picture.attrs = {"href": address} if is_link else {}
            picture.string = f"[{alt}]"

    def _content_of(self, page: Page, cell: Cell, address: str) -> tuple[str, bytes]:
        scheme, _, rest = address.partition(":")
        if scheme == "attachment":
            formats = cell.saved.attachments.get(unquote(rest), {})
            kind = next((each for each in formats if each in PICTURES.values()), "")
            return kind, _decoded(str(formats.get(kind, "")))
        if scheme == "data":
            header, _, body = rest.partition(",")
            content = _decoded(body) if header.endswith(";base64") else unquote(body).encode()
            return header.partition(";")[0], content
        source = path_of(address, page.source)
        return PICTURES.get(PurePosixPath(source).suffix.lower(), ""), self._files.get(source, b"")


def _is_on_the_web(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def _place_in(page: Page, anchor: str) -> str:
    """A link to a heading that is gone leads to the top of its page."""
    name = anchor_for(anchor)
    is_there = anchor and any(each.soup.find(id=name) for each in page.fragments())
    return f"#{quote(name)}" if is_there else ""


def _decoded(text: str) -> bytes:
    if text.lstrip().startswith("<"):  # an attached SVG can be saved as it is
        return text.encode()
    try:
        return base64.b64decode(unquote(text))
    except (binascii.Error, ValueError):
        return b""
