"""Fill a page's template. Everything put into HTML is escaped."""

from typing import Any

import jinja2

from pipelines.reporting.formats import FILTERS

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pipelines.reporting"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(FILTERS, thousands="{:,.0f}".format)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)
