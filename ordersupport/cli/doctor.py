"""ordersupport doctor"""

import json

import typer

from ordersupport.cli import common


def command(
    provider: common.Provider = "practice",
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    as_json: common.AsJson = False,
) -> None:
    """Say what is wrong with this set-up. With --provider, also try that model on a question."""
    from ordersupport.course.diagnosis import diagnose

    findings = diagnose(common.model_from(provider, model, base_url, None))
    if as_json:
        common.say(json.dumps({"findings": [vars(each) for each in findings]}, indent=1))
    else:
        for each in findings:
            common.say(f"{each.level:<8}{each.subject}: {each.detail}")
    raise typer.Exit(1 if any(each.level == "problem" for each in findings) else 0)
