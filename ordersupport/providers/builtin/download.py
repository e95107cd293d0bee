"""A download that resumes, and that gets its final name only once its hash is right.

`hf_hub_download` discards an interrupted file, so we use the library's session to fetch the rest.
"""

import errno
import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import httpx2  # the HTTP client of huggingface_hub
from filelock import FileLock, Timeout
from huggingface_hub import constants, errors, get_hf_file_metadata, get_session, hf_hub_url
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from ordersupport.providers.builtin.errors import SetupError
from ordersupport.providers.builtin.files import FOLDER_VARIABLE, HubFile
from ordersupport.providers.builtin.resources import DISK_ADVICE, check_room_for, partial_file

Report = Callable[[int, int], object]

REPORT_EVERY_BYTES = 1_000_000
STALLED_SECONDS = 30
RESUME = "The next attempt continues where this one stopped."


def download(source: HubFile, path: Path, report: Report) -> None:
    """Make `path` a checked copy of `source`. A copy that is already right needs no network."""
    constants.HF_HUB_DISABLE_TELEMETRY = True  # or the library makes a request of its own
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{path.name}.lock"), timeout=0):
            _download(source, path, report)
    except Timeout:
        raise SetupError("Another program is downloading this model. Wait for it.") from None
    except SetupError:
        raise
    except (OSError, httpx2.HTTPError) as error:
        raise SetupError(_explain(error, source, path)) from None


def _download(source: HubFile, path: Path, report: Report) -> None:
    partial, checksum = partial_file(path), path.with_name(f"{path.name}.sha256")
    if path.exists() and checksum.exists() and not source.sha256:
        known = checksum.read_text(encoding="ascii", errors="replace")
    else:
        known = source.sha256
    if path.exists() and _sha256(path) == known:
        return
    path.unlink(missing_ok=True)  # it is damaged, and must not be used if this download fails
    source = _with_size_and_hash(source)
    check_room_for(path, source.size)
    partial.touch()
    while (before := partial.stat().st_size) < source.size:
        try:
            _fetch_the_rest(source, partial, report)
        except httpx2.TransportError:
            if partial.stat().st_size <= before:  # try again only while attempts make progress
                raise
        if partial.stat().st_size <= before:
            break
    found = _sha256(partial)
    if partial.stat().st_size != source.size or source.sha256 not in ("", found):
        partial.unlink()
        raise SetupError(
            "The download was damaged: it is not the file that its publisher lists. "
            "It has been deleted. Try again, on another network if this happens twice."
        )
    checksum.write_text(found, encoding="ascii")
    partial.replace(path)


def _with_size_and_hash(source: HubFile) -> HubFile:
    if source.sha256:
        return source
    listed = get_hf_file_metadata(_url(source))
    if not (listed.size and listed.commit_hash):
        raise errors.FileMetadataError("the answer did not come from Hugging Face")
    # The ETag of a large file is its SHA-256. A small one has only its size to check.
    sha256 = listed.etag if listed.etag and re.fullmatch("[0-9a-f]{64}", listed.etag) else ""
    return replace(source, revision=listed.commit_hash, size=listed.size, sha256=sha256)


def _fetch_the_rest(source: HubFile, partial: Path, report: Report) -> None:
    done = partial.stat().st_size
    report(done, source.size)
    headers = build_hf_headers() | {"Accept-Encoding": "identity", "Range": f"bytes={done}-"}
    with get_session().stream(
        "GET", _url(source), headers=headers, timeout=STALLED_SECONDS, follow_redirects=True
    ) as response:
        hf_raise_for_status(response)
        if "html" in response.headers.get("content-type", ""):  # a network's sign-in page
            raise errors.FileMetadataError("a web page came in place of the file")
        if response.status_code != 206:  # the server ignored the range, and sends everything
            done = 0
        reported = done
        with partial.open("ab" if done else "wb") as file:
            for chunk in response.iter_bytes():
                done += file.write(chunk)
                if done > source.size:
                    return
                if done - reported >= REPORT_EVERY_BYTES or done == source.size:
                    report(reported := done, source.size)


def _url(source: HubFile) -> str:
    return hf_hub_url(source.repository, source.filename, revision=source.revision)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _explain(error: Exception, source: HubFile, path: Path) -> str:
    hub = httpx2.URL(constants.ENDPOINT).host
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE forbids downloads. Unset it, and try again."
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403, 404):
            return (
                f"{hub} did not provide {source.full_name} (status {status}). Check the name, and "
                "that your network allows it. A model with restricted access needs HF_TOKEN."
            )
        return f"{hub} answered with status {status}. Try again later. {RESUME}"
    if isinstance(error, httpx2.HTTPError | errors.FileMetadataError):
        cause = str(error) or type(error).__name__
        return f"Cannot download from {hub} ({cause}). Check your network connection. {RESUME}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full. {DISK_ADVICE} {RESUME}"
    return f"Cannot write to {path.parent} ({error}). Set {FOLDER_VARIABLE} to a folder of yours."
