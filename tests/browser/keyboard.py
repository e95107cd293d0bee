"""Uses a page as somebody with no mouse does."""

MOST_PRESSES = 200


def tab_to(control, key="Tab"):
    """Press Tab until the locator `control` has the focus, and check that the focus shows."""
    __tracebackhide__ = True
    control.wait_for()
    for _ in range(MOST_PRESSES):
        if control.evaluate("control => control === document.activeElement"):
            assert control.evaluate(HAS_RING), f"Nothing shows that {control} has the focus."
            return control
        control.page.keyboard.press(key)
    raise AssertionError(f"{MOST_PRESSES} presses of {key} did not reach {control}.")


HAS_RING = """control => {
    const {outlineStyle, outlineWidth, outlineColor} = getComputedStyle(control);
    const isClear = outlineColor === "rgba(0, 0, 0, 0)";
    return outlineStyle !== "none" && parseFloat(outlineWidth) >= 1 && !isClear;
}"""
