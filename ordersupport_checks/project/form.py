"""The form in which a student talks to their own project, and approves or denies its actions."""

from collections.abc import Callable, Sequence
from typing import Any

from ordersupport.agent import Agent
from ordersupport.course.project.cases import StandIn, read_cases
from ordersupport.course.project.data import differences, values_in
from ordersupport.course.project.instance import Project, ProjectInstance
from ordersupport.display.forms.form import QuestionForm
from ordersupport.display.forms.model_picker import ModelPicker
from ordersupport.display.forms.session import Application
from ordersupport.display.live import LiveView
from ordersupport.display.tables import table
from ordersupport.display.view import View, notice
from ordersupport.guardrails.approval import Approver
from ordersupport.messages import Message, Reply
from ordersupport.model import Model, ModelError, ModelInfo, ToolSpec
from ordersupport.providers import builtin

MAX_LISTED = 12


def project_widget(
    make_data: Callable[[], Any], make_agent: Callable[..., Agent], cases: object
) -> LiveView:
    """A form for your agent and one copy of your data. With no model, it follows your cases."""
    project, loaded = Project(make_data, make_agent), read_cases(cases)

    def make_application(model: Model, approver: Approver) -> Application:
        instance = ProjectInstance(project, model)
        instance.approver = approver
        return Application(instance.agent, lambda: _changes_table(instance))

    first = next((case for case in loaded if case.changes), loaded[0])
    users = list(dict.fromkeys(case.user for case in (first, *loaded) if case.user))
    scripts = {"scripted": lambda: CaseScript(loaded)}
    picker = ModelPicker(scripts, prefers_built_in=True)
    made_from = make_data, make_agent, cases
    form = QuestionForm(make_application, picker, first.input, users, made_from)
    purpose = "Sign in as one of your users, ask, and approve or deny each action."
    return form.view("Project widget", "Talk to your assistant.", purpose)


class CaseScript(StandIn):
    """The stand-in for one question. It gives no answer to a question that no case asks."""

    info = ModelInfo("scripted", "script", note="the calls of your cases, no language model")

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        if not self.script.steps:
            asked = [each.text for each in messages if each.role == "user"]
            self.begin(self._known(asked[-1]))
        return super().reply(messages, tools)

    def _known(self, question: str) -> str:
        known = list(dict.fromkeys(case.input for case in self.cases))
        for each in known:
            if each.casefold().rstrip(".?!") == question.casefold().rstrip(".?!"):
                return each
        listed = " ".join(f"“{each}”" for each in known[:MAX_LISTED])
        how = "" if builtin.is_installed() else f" {builtin.how_to_get()}"
        raise ModelError(
            "not_scripted",
            f"The script knows only the questions of your cases: {listed} "
            f"To ask another, choose a live model.{how}",
        )


def _changes_table(instance: ProjectInstance) -> View:
    """What is true in the data, whatever the assistant says."""
    if not (changed := differences(instance.first_values, values_in(instance.data))):
        return notice("Your data has not changed.")
    return table({"your data": path, "at first": old, "now": new} for path, old, new in changed)
