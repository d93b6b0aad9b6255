"""Test a new version on the other sources that its study names."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipelines.config.address import Address
from pipelines.external_validation.output import write_evaluation
from pipelines.external_validation.site import evaluate_on, read_site
from pipelines.runtime.errors import UserError, explain
from pipelines.runtime.progress import Display
from pipelines.serving.new_source import NewSource
from pipelines.serving.stored_model import read_version
from pipelines.storage.publication import Headline
from pipelines.storage.versions import MODEL, Version
from pipelines.studies.run import Run


@dataclass(frozen=True)
class ExternalValidations:
    headlines: list[Headline]
    """One for each source in `validate_on`. A source that cannot be read has only a caveat."""


def validate_externally(
    version: Version, states: list[str], *, run: Run, display: Display
) -> ExternalValidations:
    """Each report goes into the version's folder. `states` only say when to redo it."""
    folder, headlines = run.registry.folder(version), []
    path = folder / MODEL
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / "external")
    for number, source in enumerate(run.study.validate_on, start=1):
        output = Path("external", str(number))
        try:
            new = NewSource(Address(source), run.workspace.root)
            site = read_site(read_version(path, run.workspace.root), new, display)
            found = write_evaluation(folder / output, site, *evaluate_on(site, run.name, display))
            found.cohort += f" Its report is in models/{version.number}/{output}."
        except (UserError, OSError) as error:
            said = f"Source {number} of validate_on could not be used."
            found = Headline(cohort=said, caveats=[explain(error)])
        headlines.append(found)
    return ExternalValidations(headlines)
