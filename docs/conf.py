"""How Sphinx builds the manual. Run it with `make docs`.

The source folder is the repository's root, so a link means the same on the site as in the
repository. A link to a file that is not a page, such as a notebook or a query, becomes a download.
"""

import re
import shutil
from importlib.metadata import version as installed_version
from pathlib import Path

project = "Earlyward"
release = installed_version("earlyward")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "docs/*.md"]
exclude_patterns = [".*", "site", "earlyward-workspace"]  # So that Sphinx does not walk them.
myst_heading_anchors = 6

default_role = "literal"  # Docstrings mark code with single backticks.
autodoc_member_order = "bysource"
autodoc_mock_imports = ["torch"]
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]  # It keeps the underscore of classes_.
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"Earlyward {release}"
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # It fetches each page, which browsers forbid under file://.

SIDEBAR = {
    "Getting started": "tutorial own-cohort studies glossary",
    "Data": "sources exports databases variables cohort outcomes",
    "Models and evidence": "alarm clinical report evidence hospitals own-models prediction trial",
    "Python": "api earliest stopping calchas",
    "Benchmarks": "results earliest-results calchas-results",
    "Operation": "operation scaling",
    "Development": "architecture extending CONTRIBUTING CHANGELOG",
}
"""The pages under each caption. A page that is not listed here appears under "More"."""


def add_sidebar(app, page, source):
    """README.md cannot hold Sphinx's table of contents, since it is also read as plain Markdown."""
    if page != root_doc:
        return
    left = {Path(each).name: each for each in sorted(app.env.found_docs - {root_doc})}
    groups = {
        caption: [left.pop(name) for name in names.split() if name in left]
        for caption, names in SIDEBAR.items()
    }
    for caption, pages in (groups | {"More": list(left.values())}).items():
        if pages:
            lines = "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"
            source[0] += "\n\n" + "\n".join(lines)


def split_short_entries(app, kind, name, documented, options, lines):
    """The model libraries write "name : description", where NumPy's style expects a type."""
    short_entry = r"(?m)^(\w+(?:, \w+)*) : (?!.*, default=)"
    lines[:] = re.sub(short_entry, "\\1\n    ", "\n".join(lines)).split("\n")


def add_index_page(app, error):
    if error is None:
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-process-docstring", split_short_entries, priority=400)  # Before Napoleon.
    app.connect("build-finished", add_index_page)
