"""ordersupport doctor"""

import json

import typer

from ordersupport_classroom.cli import common


def command(
    provider: common.Provider = "practice",
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    temperature: common.Temperature = None,
    headers: common.Headers = None,
    extra_body: common.ExtraBody = None,
    as_json: common.AsJson = False,
) -> None:
    """Say what is wrong with this setup. With --provider, also try that model on a question."""
    from ordersupport_classroom.diagnosis import diagnose

    findings = diagnose(
        lambda: common.model_from(provider, model, base_url, None, temperature, headers, extra_body)
    )
    if as_json:
        common.say(json.dumps({"findings": [vars(each) for each in findings]}, indent=1))
    else:
        for each in findings:
            common.say(f"{each.level:<8}{each.subject}: {each.detail}")
    raise typer.Exit(1 if any(each.level == "problem" for each in findings) else 0)
