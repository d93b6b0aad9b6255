"""What the reports share whose protocol makes one call in a window."""

from matplotlib.figure import Figure

from pipelines.protocols.evaluator import DEPLOYED
from pipelines.reporting import model_figures, risk_figures
from pipelines.reporting.formats import keyed, number, percent
from pipelines.reporting.report import Results


def window_figures(results: Results) -> dict[str, Figure]:
    tables, figures = results.tables, {}
    if "settings" in tables:
        figures["trade_off"] = model_figures.trade_off_figure(results)
    if "by_hour" in tables:
        figures["by_hour"] = risk_figures.by_hour_figure(tables["by_hour"])
    if len(tables.get("halting", ())) > 1:
        figures["halting"] = model_figures.halting_figure(tables["halting"])
    return figures | risk_figures.risk_figures(tables)


def models_table(results: Results) -> list[list[str]]:
    if (table := results.tables.get("models")) is None:
        return []
    rows = [["Model", "Hours seen", "Balanced accuracy", "AUROC at call", "AUROC at end"]]
    for name in table["model"].unique():
        own = keyed(table, model=name)
        hours, accuracy = number(own["hours_seen"].value), percent(own["balanced_accuracy"], 1)
        if name != DEPLOYED or results.is_external:
            aurocs = (number(own[each].value, 3) for each in ("auroc_at_call", "auroc"))
            rows.append([results.title(name), hours, accuracy, *aurocs])
    return rows
