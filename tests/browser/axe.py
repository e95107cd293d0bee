"""Runs axe-core, Deque's accessibility checker, on what a page shows now.

assert_accessible(page)
assert_accessible(page, ".jp-OutputArea", leave_out=[".jp-OutputPrompt"])
"""

import base64
import hashlib
import tarfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from ordersupport_classroom.site.downloads import program, run

VERSION = "4.14.1"
# As `npm view axe-core@VERSION dist.integrity` gives it.
SHA512 = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
CACHE = user_cache_path("ordersupport", appauthor=False) / "tests"
SERIOUS = ("serious", "critical")
# Without preload, axe-core fetches no stylesheet again, which a page's own policy may forbid.
RUN = "context => axe.run(context, {resultTypes: ['violations'], preload: false})"


def assert_accessible(page, part="html", *, leave_out=()):
    """Fail on any serious or critical finding in the elements that match the selector `part`."""
    __tracebackhide__ = True
    found = findings(page, part, leave_out=leave_out)
    assert not found, f"axe-core on {page.url}:\n" + "\n".join(found)


def findings(page, part="html", *, leave_out=(), impacts=SERIOUS):
    """One text for each element that breaks a rule. A `part` that matches nothing is an error."""
    for frame in page.frames:
        if not frame.evaluate("Boolean(window.axe?.run)"):
            frame.evaluate(source(CACHE))  # unlike a script tag, this passes the page's policy
    results = page.evaluate(RUN, {"include": [part], "exclude": list(leave_out)})
    return [
        f"{rule['id']} ({node['impact']}): {node['html'][:200]}\n  {node['failureSummary']}"
        for rule in results["violations"]
        for node in rule["nodes"]
        if node["impact"] in impacts
    ]


@cache
def source(folder):
    """The library's text. It is fetched with the user's own npm, once, and kept in `folder`."""
    archive = folder / f"axe-core-{VERSION}.tgz"
    if not archive.exists():
        _download(archive)
    if base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode() != SHA512:
        raise ValueError(f"{archive} does not have the pinned hash. Delete it, and run this again.")
    with tarfile.open(archive) as package:
        return package.extractfile("package/axe.min.js").read().decode()


def _download(archive):
    """The file enters the cache only when it is whole, since tests run in parallel."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    spec = f"axe-core@{VERSION}"
    with TemporaryDirectory(dir=archive.parent, prefix=".download-") as draft:
        command = [program("npm"), "pack", "--loglevel=error", spec, "--pack-destination", draft]
        run(command, f"npm could not download {spec}", "Check npm's settings and the network.")
        Path(draft, archive.name).replace(archive)
