"""Write a prediction where a command says, and say what it holds."""

from pathlib import Path

from pipelines.console.terminal import TerminalDisplay, err, out
from pipelines.decisions.deployed import DeployedModel
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import write_text
from pipelines.serving.new_source import NewSource
from pipelines.serving.predict import predict_with
from pipelines.storage.outputs import check_file
from pipelines.storage.tables import write_table


def write_prediction(
    model: DeployedModel,
    new: NewSource,
    output: Path,
    is_explained: bool,
    stay: str | None,
    page: Path | None,
) -> None:
    check_file(output, "predictions", new.inputs(model))
    if page and (stay is None or page.suffix.lower() != ".html"):
        raise UserError(
            "--page plots a single stay. Give --stay ID, and a --page file ending in .html."
        )
    if page:
        check_file(page, "page", new.inputs(model))
    with TerminalDisplay().step("Predict") as progress:
        found = predict_with(model, new, progress, is_explained or bool(page), stay)
        write_table(found.table, output)
        if page and found.explanation:
            from pipelines.serving.stay_page import stay_page  # Matplotlib is slow to load.

            write_text(page, stay_page(model, found.table, found.explanation))
            page.chmod(0o600)
    for warning in found.warnings:
        err.print(f"Warning: {warning}", style="yellow")
    out.print(f"{model.caller.summary(found.table)} Written to {output}")
    if page:
        out.print(f"The stay's page is patient data: {page}")
