"""Fill a page's template. Everything put into HTML is escaped."""

from typing import Any

import jinja2

from pipelines.reporting.flow import attrition_as_text
from pipelines.reporting.formats import FILTERS
from pipelines.reporting.layout import TABLE_WIDTHS, laid_out

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pipelines.reporting"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(FILTERS, thousands="{:,.0f}".format, attrition_as_text=attrition_as_text)
_TEMPLATES.globals["table_widths"] = TABLE_WIDTHS


def render(template: str, **values: Any) -> str:
    text = _TEMPLATES.get_template(template).render(**values)
    return laid_out(text) if "<body>" in text and template.endswith(".html") else text
