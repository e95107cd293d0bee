"""ordersupport runs"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordersupport.run import Run, Status
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.cli import common
from ordersupport_classroom.file_sets import visible_paths_in

if TYPE_CHECKING:
    from ordersupport.storage.run_store import StoredRun

USUAL_ENDINGS = [*Status, "waiting", "resumed", "effect_unknown"]
SHORT_ID = 8
SQLITE_START = b"SQLite format 3\0"
WIDTHS = {"user": 20, "ending": 36, "question": 50}


def command(
    path: Annotated[Path, typer.Argument(help="A run store, a folder of saved runs, or one.")],
    run_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A trace id, or its start.")
    ] = None,
    user: Annotated[str | None, typer.Option(help="Only this user's runs.")] = None,
    ending: Annotated[
        str | None, typer.Option(help="Only this status or reason, such as error or waiting.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Only runs that contain this text.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most runs to list.")] = 50,
    as_json: common.AsJson = False,
) -> None:
    """List stored or saved runs, newest first, or show one with its timeline."""
    run_id, ending = run_id and run_id.strip().lower(), ending and ending.strip().lower()
    source = Source(path)
    fitting = (
        each
        for each in source.newest_first(user, ending, run_id)
        if (run_id is None or each.run.trace_id.startswith(run_id))
        and (user is None or each.run.customer_id == user)
        and (ending is None or ending in endings_of(each))
        and (text is None or text.casefold() in words_of(each.run).casefold())
    )
    if run_id is None:
        found = list(islice(fitting, limit + 1))
        if ending and not found and ending not in USUAL_ENDINGS:  # a loop may have its own reasons
            common.say(f"Check --ending. The usual ones: {', '.join(USUAL_ENDINGS)}.", error=True)
        print_list([source.redacted(each) for each in found[:limit]], len(found) > limit, as_json)
    else:
        print_one(source.redacted(only_one(list(islice(fitting, 2)), path, run_id)), as_json)
    raise typer.Exit(1 if source.has_skipped else 0)


class Source:
    """A store, a saved run, or a folder of saved runs."""

    def __init__(self, path: Path) -> None:
        from ordersupport.storage.run_store import RunStore

        if not path.exists():
            raise FileNotFoundError(f"There is no {path}. Name a run store or a folder of runs.")
        self.path, self.store = path, RunStore(path, create=False) if is_store(path) else None
        self.has_skipped = False

    def newest_first(
        self, user: str | None, ending: str | None, run_id: str | None
    ) -> Iterable["StoredRun"]:
        from ordersupport.storage.run_store import StoredRun

        if self.store:
            stored_ending = "waiting" if ending == "resumed" else ending
            return self.store.newest_first(user, stored_ending, run_id)
        runs = sorted(self._saved_runs(), key=start_of, reverse=True)
        resumed_as = {paused_id_of(run): run.trace_id for run in runs}
        return [StoredRun(run, resumed_as=resumed_as.get(run.trace_id)) for run in runs]

    def redacted(self, stored: "StoredRun") -> "StoredRun":
        """The run as `save_run` would write it. An earlier message may show what is a password."""
        from ordersupport.storage.saved_run import run_as_json, run_from_json

        whole = (self.store and self.store.find(stored.run.trace_id)) or stored
        return replace(whole, run=run_from_json(run_as_json(whole.run)))

    def _saved_runs(self) -> Iterator[Run]:
        from ordersupport.storage.saved_run import load_run

        if self.path.is_file():
            yield load_run(self.path)
            return
        paths = visible_paths_in(self.path).values()
        files = [each for each in paths if each.suffix.lower() == ".json"]
        if not files:
            raise ValueError(f"{self.path} has no saved runs (.json). For a store, name its file.")
        for file in files:
            try:
                yield load_run(file)
            except BadFile as error:
                self.has_skipped = True
                common.say(f"Skipped: {error}", error=True)


def is_store(path: Path) -> bool:
    """Its start decides if it can, because Notepad may save run.json as run.json.txt."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(len(SQLITE_START))
    return start == SQLITE_START or not (b"{" in start or path.suffix.lower() == ".json")


def endings_of(stored: "StoredRun") -> list[str]:
    """Its status and any reason. A run that has been resumed no longer waits."""
    if stored.resumed_as:
        return ["resumed"]
    return [str(each) for each in (stored.run.status, stored.run.reason) if each]


def words_of(run: Run) -> str:
    calls = [call for each in run.family for reply in each.replies for call in reply.calls]
    texts = [run.question, run.answer or "", run.partial_text, run.message]
    texts += [f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in calls]
    texts += [f"{result.name} {result.content}" for each in run.family for result in each.results]
    return "\n".join(texts)


def start_of(run: Run) -> datetime:
    return datetime.fromtimestamp(run.spans[0].start_ns / 1e9 if run.spans else 0, UTC)


def paused_id_of(run: Run) -> str | None:
    """The trace id of the paused run that this one went on from."""
    resumes = run.spans[0].attributes.get("run.resumes") if run.spans else None
    return resumes if isinstance(resumes, str) else None


def only_one(found: list["StoredRun"], path: Path, run_id: str) -> "StoredRun":
    if not found:
        raise ValueError(f"{path} has no such run as {run_id!r}. Leave out the id to list them.")
    if len(found) > 1:
        raise ValueError(
            f"Several runs have an id that starts with {run_id!r}. "
            "Give more of it, add a filter, or name a saved run's own file."
        )
    return found[0]


def print_one(stored: "StoredRun", as_json: bool) -> None:
    from ordersupport.display.text import run_as_text
    from ordersupport.display.wording import asked_by
    from ordersupport.storage.saved_run import run_as_json

    run = stored.run
    if as_json:
        links = {"conversation": stored.conversation, "resumed_as": stored.resumed_as}
        common.say(json.dumps(run_as_json(run) | links, indent=1))
        return
    if stored.resumed_as:
        run = replace(run, message="It waited for approval, and has since been resumed.")
    common.say(f"{asked_by(run.user)}: {run.question}\n\n{run_as_text(run)}")
    notes = {
        "Conversation": stored.conversation,
        "Resumes": paused_id_of(run),
        "Decision": run.spans and run.spans[0].attributes.get("run.decision"),
        "Resumed as": stored.resumed_as,
    }
    for label, value in notes.items():
        if value:
            common.say(f"{label}: {value}")


def print_list(found: list["StoredRun"], has_more: bool, as_json: bool) -> None:
    from ordersupport.display.wording import columns, shorten

    if as_json:
        listed = {"version": 1, "runs": list(map(summary, found)), "more": has_more}
        common.say(json.dumps(listed, indent=1))
        return
    rows = [["id", "started (UTC)", *WIDTHS]]
    for each in found:
        run = each.run
        texts = run.customer_id, ", ".join(endings_of(each)), run.question
        start = f"{start_of(run):%Y-%m-%d %H:%M}"
        rows.append([run.trace_id[:SHORT_ID], start, *map(shorten, texts, WIDTHS.values())])
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    for row in rows if found else ():
        cells = (cell + " " * (w - columns(cell)) for cell, w in zip(row, widths, strict=True))
        common.say("  ".join(cells).rstrip())
    if not found:
        common.say("No runs were found.")
    if has_more:
        common.say("There are more. Raise --limit, or add a filter.")


def summary(stored: "StoredRun") -> dict[str, Any]:
    run = stored.run
    return {
        "trace_id": run.trace_id,
        "started": start_of(run).isoformat(),
        "user": run.user,
        "conversation": stored.conversation,
        "status": run.status,
        "reason": run.reason,
        "resumed_as": stored.resumed_as,
        "question": run.question,
        "answer": run.answer,
        "message": run.message,
        "waiting": [] if stored.resumed_as else list(map(asdict, run.waiting)),
    }
