from time import monotonic, sleep

PATIENCE = 60


def press(button, owner):
    """Click, and wait for the job that the click starts in `owner`, if it starts one."""
    button.click()
    assert owner.job is None or owner.job.done.wait(PATIENCE)


def waiting_card(form):
    """The card of the call that is waiting for a decision."""
    deadline = monotonic() + PATIENCE
    while not (form.cards.children and form.cards.children[-1].request.decision is None):
        assert monotonic() < deadline and form.ask.disabled, "no approval was asked for"
        sleep(0.005)
    return form.cards.children[-1]
