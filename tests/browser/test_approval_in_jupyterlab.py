"""Approving and denying a change with real clicks, in a real kernel."""

import re

import pytest
from lab import save_notebook
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ADDRESS = "1 <b>Bold</b> Road"
CELL = f"""
from ordersupport import ScriptedModel, ToolCall, asks, says
from ordersupport.display.approving import approval_widget

cancel = asks(ToolCall("", "cancel_order", {{"orderId": "1043"}})), says("Over.")
move = asks(ToolCall("", "change_address", {{"orderId": "1043", "address": "{ADDRESS}"}}))
"""
QUICK = "from ordersupport.display import live\nlive.SILENCE_SECONDS = 2"
WIDGETS = [
    'approval_widget(ScriptedModel(move, *cancel, *cancel, *cancel), "Change order 1043.")',
    'approval_widget(ScriptedModel(*cancel), "Cancel order 1043.", seconds=0.5)',
]


@pytest.fixture(scope="module")
def forms(served, folder):
    save_notebook(folder / "approval.ipynb", *map(new_code_cell, (CELL, *WIDGETS)))
    page = served.open("approval.ipynb")
    served.run_all(page)
    return page.locator(".jp-OutputArea-output:has(.widget-text)")


def button(form, name):
    return form.get_by_role("button", name=name, exact=True).last


def order_1043(form):
    return form.get_by_role("row").filter(has_text="1043")


def test_deny_then_approve_then_repeat(forms):
    form = forms.nth(0)
    button(form, "Send").click()
    expect(form).to_contain_text(f'change_address(orderId="1043", address="{ADDRESS}")')
    expect(button(form, "Send")).to_be_disabled()
    button(form, "Deny").click()
    expect(form).to_contain_text('cancel_order(orderId="1043")')
    expect(form.get_by_role("button", name="Deny")).to_have_count(1)
    button(form, "Deny").click()
    expect(form).to_contain_text("Over.")
    expect(button(form, "Send")).to_be_enabled()
    expect(order_1043(form)).to_contain_text("PROCESSING12 Example Road")

    button(form, "Send").click()
    button(form, "Approve").click()
    expect(form).to_contain_text("Approved")
    expect(order_1043(form)).to_contain_text("CANCELLED12 Example Road, Northtown124.50")
    expect(button(form, "Approve")).to_have_count(0)

    button(form, "Send").click()
    expect(form.get_by_role("img", name="repeat")).to_be_visible()
    expect(button(form, "Approve")).to_have_count(0)
    expect(order_1043(form)).to_contain_text("Northtown124.50")


def test_no_click_in_time_is_a_denial(forms):
    form = forms.nth(1)
    button(form, "Send").click()
    expect(form).to_contain_text("Expired. No decision in time, so denied")
    expect(form).to_contain_text("Over.")
    expect(form).not_to_contain_text("Waiting for your decision")
    expect(button(form, "Approve")).to_have_count(0)
    expect(order_1043(form)).to_contain_text("PROCESSING")


@pytest.mark.parametrize(
    "ending, instead",
    [("restartKernel", "The controls need a running kernel"), ("shutdown", "has gone silent")],
)
def test_a_card_does_not_outlive_its_kernel(served, folder, ending, instead):
    save_notebook(folder / f"{ending}.ipynb", *map(new_code_cell, (CELL, QUICK, WIDGETS[0])))
    page = served.open(f"{ending}.ipynb")
    served.run_all(page)
    button(page, "Send").click()
    expect(page.get_by_text(re.compile(r"^([3-9]|\d\d) s · "))).to_be_visible()
    expect(button(page, "Approve")).to_be_visible()  # a kernel that lives keeps it there

    page.evaluate(f"jupyterapp.shell.currentWidget.sessionContext.{ending}()")
    expect(page.get_by_text(instead)).to_be_visible()
    expect(page.get_by_text("Waiting for your decision")).to_be_hidden()
    expect(button(page, "Approve")).to_have_count(0)
