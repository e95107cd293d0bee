"""A fixed workflow for help questions: the application searches, and the model only writes."""

from dataclasses import replace

from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, Status
from ordersupport.shop.citations import cite
from ordersupport.shop.help_centre import HelpCentre
from ordersupport.streaming import held_back
from ordersupport.tools import Toolbox

ESCALATED = Ending(
    Status.UNFINISHED,
    "escalated",
    message="No help article matches this question well enough. Pass it to a person.",
)


def help_workflow(centre: HelpCentre) -> Loop:
    """Search once, ask the model once, cite. It has a loop's shape, so an Assistant can run it."""

    def workflow(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
        question = messages[-1].text
        matches = centre.search(question)
        if not matches:
            return ESCALATED
        article = matches[0].article
        messages[-1] = Message("user", f"Help article: {article.text}\n\nQuestion: {question}")
        # One turn of the loop with no tools, so that a cut-off reply is still no answer.
        ending = tool_loop(held_back(model), Toolbox(), messages, replace(limits, max_turns=1))
        return cite(ending, [article])

    return workflow
