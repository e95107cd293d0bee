"""`write_evidence`: fills the generated part of evidence.md, and never loses a student's words."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ordersupport.course.exercise import is_blank
from ordersupport.course.handin import GENERATED, generated_block
from ordersupport.course.lab.paper import PAPER, SITUATIONS, Paper, read_paper
from ordersupport.course.lab.record import CASES, ON_PAPER, Arrow, Row, as_markdown, words
from ordersupport.run import Run
from ordersupport.storage.files import write_file
from ordersupport.storage.redaction import redact, redact_keys

Evidence = tuple[list[Row], list[Arrow], list[str]]  # the table, the diagram and the logs


def write_evidence(
    runs: Mapping[str, Run] | None = None,
    expected: Mapping[str, str] | None = None,
    folder: str | Path = "lab",
) -> None:
    """Write the trace table, state diagram and redacted logs into lab/evidence.md.

    They come from `runs`, by case name, or from paper.toml when there are none.
    """
    path, paper = Path(folder) / "evidence.md", Path(folder) / PAPER
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {folder} here. Keep it beside the notebook.")
    if runs:
        rows, arrows, logs = _from_runs(runs, expected or {})
    else:
        rows, arrows, logs = from_paper(read_paper(_read(paper)))
    if not rows:
        print("Nothing was written: the six cases are not attempted.")
        return
    before = _read(path)
    after, note = _with_block(before, redact_keys(as_markdown(rows, arrows, logs)))
    if after != before:
        write_file(path, after.encode(errors="surrogateescape"))
    print(f"{path.as_posix()} contains {len(rows)} of the {len(CASES)} cases.{note}")


def _read(path: Path) -> str:
    """Bytes that are not UTF-8 are carried through, so that writing back changes none."""
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape") if path.exists() else ""


def _from_runs(runs: Mapping[str, Run], expected: Mapping[str, str]) -> Evidence:
    for case, run in runs.items():
        if case not in CASES or not isinstance(run, Run):
            raise ValueError(f"{case!r} must be a Run, under one of these: {', '.join(CASES)}.")
    present = [case for case in CASES if case in runs]
    rows = [_row(case, runs[case], expected.get(case, "")) for case in present]
    logs = [line for case in present for line in _log(case, runs[case])]
    return rows, [arrow for row in rows for arrow in row.arrows()], logs


def _row(case: str, run: Run, expected: str) -> Row:
    calls = [span.attributes for span in run.spans_named("model.call")]
    return Row(
        case,
        run.model.kind,
        ", ".join(each.get("model.stop_reason", "model_error") for each in calls),
        ", ".join("_".join(words(each.get("model.branch"))) for each in calls),
        ", ".join(f"{each.call_id} {each.name} {each.outcome}" for each in run.results) or "none",
        "" if is_blank(expected) else expected,
        f"{run.status} {run.reason or ''}",
        run.trace_id,
    )


def _log(case: str, run: Run) -> Iterator[str]:
    """A line for each span, with no customer id, no key and none of the conversation's text."""
    for span in run.spans:
        attributes = {
            name: value
            for name, value in span.attributes.items()
            if name.startswith(("run.", "tool.", "error.")) or name.endswith(("_reason", "branch"))
        }
        yield f"{case} {'.'.join(words(span.name))} {json.dumps(redact(attributes), default=str)}"


def from_paper(paper: Paper) -> Evidence:
    rows, logs = [], []
    for case in CASES:
        if (trace := paper.cases.get(case)) and trace.ending.strip():
            lines = [" ".join(words(line)) for line in trace.history]
            results = [line.removeprefix("tool ") for line in lines if line.startswith("tool")]
            states = ", ".join(turn.reply.stop for turn in SITUATIONS[case] if turn.reply)
            branches, outcomes = ", ".join(trace.branches), ", ".join(results) or "none"
            traced = states, branches, outcomes, trace.expected, trace.ending
            rows.append(Row(case, ON_PAPER, *traced, "none"))
            logs += [f"{case} {line}" for line in lines]
    arrows = (paper.arrow(label) for label in paper.diagram)
    return rows, [arrow for arrow in arrows if arrow], logs


def _with_block(text: str, body: str) -> tuple[str, str]:
    """`text` with a new generated block, and anything that the student should be told."""
    block = generated_block(body, _digest(body))
    old = GENERATED.search(text)
    if old is None:
        return f"{text.rstrip()}\n\n{block}\n".lstrip(), ""
    edited = bool(old["body"].strip()) and _digest(old["body"]) != old["digest"]
    if not edited and old["digest"] == _digest(body):
        return text, ""
    text = f"{text[: old.start()]}{block}{text[old.end() :]}"
    if not edited:
        return text, ""
    kept = f"{text.rstrip()}\n\n## Earlier evidence, with your edits\n\n{old['body'].strip()}\n"
    return kept, " You had edited the generated part, so that is now at the end of the file."


def _digest(body: str) -> str:
    """The same runs under new trace ids are the same evidence, and need no new file."""
    steady = re.sub(r"\b[0-9a-f]{32}\b", "", " ".join(body.split()))
    return hashlib.sha256(steady.encode(errors="backslashreplace")).hexdigest()[:12]
