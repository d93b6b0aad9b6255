"""What every page gets once its template is filled: numbers, contents, and tables that fit.

It reads the page as text. That is safe, because every "<" of a user's own has been escaped.
"""

import html
import itertools
import re

TABLE_WIDTHS = (*range(16, 28, 2), *range(28, 65, 4))
"""In rem. In less room than it needs, a table shows each row as a block of labelled values."""
_CHARACTER, _PADDING, _TEXT_COLUMN = 0.53, 0.9, 7
_LEAST_SECTIONS = 3
_CELL = re.compile(r"<(t[dh])([^>]*)>(.*?)</\1>", re.S)
_INTERVAL = re.compile(r"\([^()<>]{1,12} to [^()<>]{1,12}\)")


def laid_out(page: str) -> str:
    start = page.index("<body>")
    body = _with_contents(_unfolded_in_print(_with_tables(_with_figures(page[start:]))))
    return page[:start] + body


def _with_figures(page: str) -> str:
    numbers = itertools.count(1)

    def figure(found: re.Match[str]) -> str:
        label = f"<figcaption><strong>Figure {next(numbers)}.</strong> "
        inside = re.sub(r"<img [^>]*>", r'<div class="picture">\g<0></div>', found[1])
        if "<figcaption>" not in inside:
            inside += "<figcaption></figcaption>"
        return f"<figure>{inside.replace('<figcaption>', label, 1)}</figure>"

    return re.sub(r"<figure>(.*?)</figure>", figure, page, flags=re.S)


def _with_tables(page: str) -> str:
    """A table with no caption of its own takes its section's heading."""
    numbers, heading = itertools.count(1), ""

    def table(found: re.Match[str]) -> str:
        nonlocal heading
        if found["heading"]:
            heading = found["heading"]
            return found[0]
        rows, label = found["rows"], f"<strong>Table {next(numbers)}.</strong>"
        return (
            f'<div class="fit needs-{_width(rows)}"><table{found["attributes"]}>'
            f"<caption>{label} {found['caption'] or heading}</caption>"
            f"{_labelled(rows)}</table></div>"
        )

    pattern = (
        r"<h2>(?P<heading>.+?)</h2>|<table(?P<attributes>[^>]*)>"
        r"\s*(?:<caption>(?P<caption>.*?)</caption>)?(?P<rows>.*?)</table>"
    )
    return re.sub(pattern, table, page, flags=re.S)


def _labelled(rows: str) -> str:
    """Each value carries its column's heading, and an interval stays on one line."""
    head, end, body = rows.rpartition("</thead>")
    headings = [html.escape(_text(cell[3])) for cell in _CELL.finditer(head)]

    def row(text: str) -> str:
        labels = enumerate(headings)

        def cell(found: re.Match[str]) -> str:
            tag, attributes, inside = found.groups()
            place, label = next(labels, (0, ""))
            # A row's name needs no heading, but a row that begins with a number does.
            if label and (place or _text(inside)[:1].isdigit()) and "inset" not in attributes:
                attributes += f' data-label="{label}"'
            if "number" in found[2]:
                inside = _INTERVAL.sub(r'<span class="interval">\g<0></span>', inside)
            return f"<{tag}{attributes}>{inside}</{tag}>"

        return _CELL.sub(cell, text)

    return head + end + "</tr>".join(map(row, body.split("</tr>")))


def _width(rows: str) -> int:
    """The room that the table needs if only its longest words and its intervals stay whole."""
    columns: dict[int, float] = {}
    for row in rows.split("</tr>"):
        for place, (_, attributes, inside) in enumerate(_CELL.findall(row)):
            if "colspan" in attributes:
                break
            text, is_number = _text(inside), "number" in attributes
            whole = [*text.split(), *(_INTERVAL.findall(text) if is_number else [])]
            width = _CHARACTER * max(map(len, whole), default=0)
            if not is_number:
                width = max(width, min(_TEXT_COLUMN, _CHARACTER * len(text)))
            columns[place] = max(columns.get(place, 0), width + _PADDING)
    needed = sum(columns.values())
    return next((each for each in TABLE_WIDTHS if each >= needed), TABLE_WIDTHS[-1])


def _unfolded_in_print(page: str) -> str:
    """Browsers print nothing inside a closed <details>, so its content goes after it."""
    moved = {"</summary>": '</summary></details><div class="folded">', "</details>": "</div>"}
    return re.sub("</summary>|</details>", lambda found: moved[found[0]], page)


def _with_contents(page: str) -> str:
    """The list comes before the first section, and so after the page's answer."""
    titles = re.findall(r"<h2>(.+?)</h2>", page, flags=re.S)
    if len(titles) < _LEAST_SECTIONS:
        return page
    links = "".join(f'<li><a href="#section-{n}">{t}</a></li>' for n, t in enumerate(titles, 1))
    opening, *sections = page.split("<h2>")
    contents = f'<nav aria-label="Contents"><strong>Contents</strong><ul>{links}</ul></nav>\n'
    anchored = (f'<div id="section-{n}"></div><h2>{each}' for n, each in enumerate(sections, 1))
    return opening + contents + "".join(anchored)


def _text(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
