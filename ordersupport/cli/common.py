"""What the commands share: the model options, safe printing, and exit status 2."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from ordersupport.model import Model

Provider = Annotated[str, typer.Option(help="practice, ollama, openai or anthropic.")]
ModelName = Annotated[str | None, typer.Option("--model", help="The model's name on its server.")]
BaseUrl = Annotated[str | None, typer.Option(help="The server; ends in /v1 for openai.")]
MaxTurns = Annotated[int, typer.Option(min=1, help="The most model calls for one question.")]
MaxOutputTokens = Annotated[int | None, typer.Option(min=1, help="The output limit of a call.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for a program to read.")]


def model_from(
    provider: str, name: str | None, base_url: str | None, max_output_tokens: int | None
) -> Model:
    from ordersupport.providers.connect import connect  # other commands need no HTTP client

    if max_output_tokens is None:
        return connect(provider, name, base_url)
    return connect(provider, name, base_url, max_output_tokens=max_output_tokens)


def say(text: str, *, error: bool = False) -> None:
    """Print text as text: an escape sequence from a model or a student cannot drive a terminal."""
    controls = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
    del controls[ord("\n")], controls[ord("\t")]
    print(text.translate(controls), file=sys.stderr if error else sys.stdout)


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Bad input is a ValueError or an OSError whose message names the cause and the fix."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for consoles that lack a character
    try:
        yield
    except (ValueError, OSError) as error:
        say(f"ordersupport: {error}", error=True)
        raise SystemExit(2) from None
