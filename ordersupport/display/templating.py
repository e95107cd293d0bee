"""The one template environment. It escapes every value, so that text stays text."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

environment = Environment(
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


@cache
def templates_of(*packages: str) -> Environment:
    """The environment, with the templates/ folders of these packages. It shares its filters."""
    return environment.overlay(loader=ChoiceLoader([PackageLoader(each) for each in packages]))
