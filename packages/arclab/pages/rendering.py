"""Fills in the templates. Whatever they are given is escaped, unless a template marks it as HTML."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from arc_tasks import markup
from arc_tasks.drawing import PALETTE

_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("arclab", f"{each}/templates") for each in ("pages", "play")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> bytes:
    html = _TEMPLATES.get_template(template).render(markup=markup, palette=PALETTE, **values)
    return html.encode(errors="backslashreplace")
