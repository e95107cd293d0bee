"""A picture file cannot read the notebook's theme, so it must suit a light and a dark page."""

from xml.etree import ElementTree

import pytest
from lesson_text import NOTEBOOKS

PICTURES = sorted((NOTEBOOKS / "images").glob("*.svg"))
READABLE = 4.5  # the contrast that WCAG asks of text


def elements(parent, tag, fill="#000"):
    """Each `tag` in drawing order, with the fill that it has or inherits."""
    for child in parent:
        own_fill = child.get("fill", fill)
        if child.tag.endswith("}" + tag):
            yield child, own_fill
        yield from elements(child, tag, own_fill)


def covers(box, text):
    left, top, width, height = (float(box.get(name, 0)) for name in ("x", "y", "width", "height"))
    return 0 < float(text.get("x")) - left < width and 0 < float(text.get("y")) - top < height


def luminance(colour):
    digits = colour[1:] if len(colour) == 7 else "".join(2 * digit for digit in colour[1:])
    red, green, blue = ((byte / 255) ** 2.2 for byte in bytes.fromhex(digits))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("path", PICTURES, ids=lambda path: path.name)
def test_a_picture_has_no_background_and_its_text_is_light_on_a_dark_box(path):
    picture = ElementTree.parse(path).getroot()
    boxes = [(box, fill) for box, fill in elements(picture, "rect") if fill != "none"]
    assert picture.get("width") not in [box.get("width") for box, _ in boxes]
    for text, colour in elements(picture, "text"):
        behind = [fill for box, fill in boxes if covers(box, text)]
        assert behind, text.text
        assert (luminance(colour) + 0.05) / (luminance(behind[-1]) + 0.05) >= READABLE, text.text
