"""The command that inspects a source."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from pipelines.config.address import Address
from pipelines.console.terminal import TerminalDisplay, out
from pipelines.runtime.files import write_text
from pipelines.sources.inspection import inspect, search_items
from pipelines.sources.recognition import open_source
from pipelines.storage.outputs import Inputs, check_draft_mapping


def show_source(address: Address, words: str | None, output: Path | None) -> None:
    with TemporaryDirectory() as root:
        if output:
            check_draft_mapping(output, Inputs(Path(root), address))
        if words:
            with TerminalDisplay().step("Count the readings") as progress:
                items = search_items(open_source(address, Path(root)), words, progress)
            out.print(tabulate(items, "keys", showindex=False, disable_numparse=True))
            return
        found = inspect(address, Path(root))
    out.print("\n".join(found.lines))
    if found.draft and output:
        write_text(output, found.draft)
        out.print(f"A draft is in {output}. Check each line that says guessed.")
    elif found.draft:
        out.print(f"Check this draft, and save it there as mapping.toml.\n\n{found.draft}")
