"""What to do on the form about a run with no answer. A run's own message speaks to a program."""

from collections.abc import Sequence

from ordersupport.display.forms.faults import Fault
from ordersupport.display.forms.model_picker import ModelPicker
from ordersupport.display.transcript import wrong_item_in
from ordersupport.messages import Message
from ordersupport.run import Run
from ordersupport.storage.redaction import without_credentials

# Each table maps a run's reason to advice that names a control, and applies while that is shown.
NEW_CONVERSATION = {"context_full": "The conversation is too long. Press New conversation."}
TURN_CAP = {"turn_cap": "The model was still asking for tools. Raise the Turn cap box."}
LIMIT_BOXES = {
    "timeout": "The model did not finish in time. Raise the Timeout box.",
    "output_limit": (
        "The reply was cut off. Raise the Output limit box. "
        "A reasoning model's thinking also counts towards that limit."
    ),
}
SERVER_BOXES = {
    "unreachable": "Cannot reach {address}. Start the server, or correct the Server box.",
    "connection_lost": (
        "{address} stopped before the reply was complete. Ask again, or check the Server box."
    ),
    "model_not_found": "The server does not have this model. Add it, or correct the Name box.",
    "bad_request": "The server refused the request. Check the Name box: the model needs tools.",
    **dict.fromkeys(
        ["wrong_url", "unreadable_reply", "reply_too_large"],
        "{address} did not answer in this API's format. Correct the Server box: "
        "it ends in /v1 for openai and openai-responses only.",
    ),
}
FAULTS = {
    Fault.CUT_OFF: {"output_limit": "The reply was cut off. To end the Fault, choose none."},
    Fault.NEVER_STOPS: {"turn_cap": "The turn cap ended the run. To end the Fault, choose none."},
}
UNPAIRED = (
    "The server refused the history, because the loop did not give each tool call one result. "
    "Correct the loop."
)
CANNOT_PAUSE = (
    "{call} was denied, because a browser cannot wait for you inside a handler or a model: "
    "it would have to run that code twice. Ask in the tool's gate, and delegate with as_tool."
)
LEFT_OUT = (
    "The last question left a tool call without exactly one result, which servers refuse. "
    "So the model is not sent that question or its replies."
)


def picker_advice(picker: ModelPicker) -> dict[str, str]:
    """The advice that fits the boxes as they are now."""
    if picker.provider is None:
        return {}
    if picker.provider == "local":
        return dict(LIMIT_BOXES)
    address = without_credentials(picker.address.value.strip()) or picker.address.placeholder
    return LIMIT_BOXES | {key: words.format(address=address) for key, words in SERVER_BOXES.items()}


def advice_for(run: Run, by_reason: dict[str, str]) -> str:
    if run.reason == "bad_request" and why_left_out(run):
        return UNPAIRED
    return by_reason.get(run.reason or "", "")


def about_unknown_effects(run: Run) -> str:
    names = ", ".join(dict.fromkeys(result.name for result in run.unknown_effects))
    return f"A call to {names} did not finish normally, but it may have taken effect."


def why_left_out(run: Run) -> str:
    """Why the next question cannot continue this run. It is empty if it can."""
    if problem := wrong_item_in(run.messages):
        return f"{problem} The model is not sent the last question or its replies."
    return "" if is_paired(run.messages) else LEFT_OUT


def is_paired(messages: Sequence[Message]) -> bool:
    """Whether each call has exactly one result. Servers refuse any other history."""
    asked = [call.id for message in messages for call in message.calls]
    return sorted(asked) == sorted(each.call_id for each in messages if each.role == "tool")
