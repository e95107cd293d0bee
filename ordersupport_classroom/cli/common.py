"""What the commands share: the model options, safe printing, and exit status 2."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from ordersupport.model import Model
from ordersupport.storage.jsonfile import parse_json
from ordersupport.storage.redaction import redact_keys

Provider = Annotated[
    str, typer.Option(help="practice, local, ollama, openai, openai-responses or anthropic.")
]
ModelName = Annotated[
    str | None, typer.Option("--model", help="The model's name on its server; for local, a file.")
]
BaseUrl = Annotated[str | None, typer.Option(help="The server; ends in /v1 for OpenAI's APIs.")]
MaxTurns = Annotated[int, typer.Option(min=1, help="The most model calls for one question.")]
MaxOutputTokens = Annotated[int | None, typer.Option(min=1, help="The output limit of a call.")]
Temperature = Annotated[float | None, typer.Option(min=0, help="0 by default, where accepted.")]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", metavar="NAME:VALUE", help="Add a header to each request."),
]
ExtraBody = Annotated[
    str | None, typer.Option(metavar="JSON", help="An object to merge into each request.")
]
CourseFile = Annotated[
    str | None,
    typer.Option(
        "--course", metavar="FILE", help="A course file, or workshop, five-weeks, semester or full."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for a program to read.")]


def model_from(
    provider: str,
    name: str | None,
    base_url: str | None,
    max_output_tokens: int | None,
    temperature: float | None = None,
    headers: list[str] | None = None,
    extra_body: str | None = None,
) -> Model:
    from ordersupport.providers.connect import connect  # other commands need no HTTP client

    options: dict[str, Any] = {
        "max_output_tokens": max_output_tokens,
        "temperature": temperature,
        "headers": dict(map(_header, headers or ())),
        "extra_body": extra_body and _json_object(extra_body),
    }
    given = {option: value for option, value in options.items() if value is not None}
    return connect(provider, name, base_url, **given)


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise ValueError('--header has no colon. Write it like --header "X-Title: My assistant".')
    return name.strip(), value.strip()


def _json_object(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        raise ValueError(
            f"--extra-body is not JSON ({error}). Check your shell's quoting."
        ) from None


def say(text: str, *, error: bool = False, end: str = "\n") -> None:
    """Print text as text: an escape sequence from a model or a student cannot drive a terminal."""
    controls = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
    del controls[ord("\n")], controls[ord("\t")]
    print(text.translate(controls), file=sys.stderr if error else sys.stdout, end=end, flush=True)


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Bad input is a ValueError or an OSError whose message names the cause and the fix."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for consoles that lack a character
    try:
        yield
    except (ValueError, OSError) as error:
        say(f"ordersupport: {redact_keys(str(error))}", error=True)
        raise SystemExit(2) from None
