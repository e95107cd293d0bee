"""Fills in the book's templates, which escape every value that is not a Fragment."""

from ordersupport.display.templating import templates_of

_templates = templates_of("ordersupport_classroom.book")


def render(template: str, address: str, **values: object) -> bytes:
    """The file that will be at `address` in the book."""
    root = "../" * address.count("/")
    html = _templates.get_template(template).render(values, root=root, address=address)
    return html.encode(errors="replace")
