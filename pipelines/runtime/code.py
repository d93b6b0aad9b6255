"""Which code, files and libraries a piece of work rests on, so it is redone when they change."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path

import grimp

from pipelines.runtime.files import bundled, digest

PACKAGES = ("pipelines", "earliest_model", "calchas_model")
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "psycopg2": "psycopg2-binary"}

# What no import statement shows. tests/pipeline/test_freshness.py fails if one is missing.
_ALSO_RUNS = {
    "pipelines.sources.recognition": "pipelines.sources.kinds.*",
    "pipelines.cohort.reading": "pipelines.sources.recognition",  # It is handed a source.
}
_READS_EVERY_FILE_OF = {
    "pipelines.reporting.pages": "pipelines/reporting/templates",
    "pipelines.cohort.queries": "sql",
}


def code_version(*modules: str) -> str:
    """Of these modules, all that they import or read, and the libraries among that."""
    return version_of(modules_used(*modules))


def whole_version() -> str:
    """Of everything that a run could use."""
    return version_of(_imports().modules)


def modules_used(*modules: str) -> set[str]:
    return {*modules, *(each for name in modules for each in _upstream(name))}


def version_of(modules: Iterable[str]) -> str:
    names = sorted(modules)
    files = [path.read_bytes() for path in files_read_by(names)]
    return digest([(name, _version(name)) for name in names], files)


def files_read_by(modules: Iterable[str]) -> list[Path]:
    folders = [bundled(_READS_EVERY_FILE_OF[m]) for m in modules if m in _READS_EVERY_FILE_OF]
    return [path for folder in folders for path in sorted(folder.rglob("[!.]*.*"))]


def files_version(folder: str, pattern: str) -> str:
    return digest([path.read_bytes() for path in sorted(bundled(folder).rglob(pattern))])


@cache
def _imports() -> grimp.ImportGraph:
    graph = grimp.build_graph(*PACKAGES, include_external_packages=True, cache_dir=None)
    for module, pattern in _ALSO_RUNS.items():
        for loaded in graph.find_matching_modules(pattern):
            graph.add_import(importer=module, imported=loaded)
    for module in graph.modules:
        if package := module.rpartition(".")[0]:  # Python runs its __init__.py first.
            graph.add_import(importer=module, imported=package)
    return graph


@cache
def _upstream(module: str) -> set[str]:
    return _imports().find_upstream_modules(module) if module in _imports().modules else set()


@cache
def _version(module: str) -> str:
    if module in sys.stdlib_module_names:
        return str(sys.version_info[:2])
    package, *inside = module.split(".")
    if package not in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(_DISTRIBUTIONS.get(package, package))
    # By its path, since to find a module's own spec is to import its package.
    spec = util.find_spec(package)
    if spec is None or spec.origin is None:
        return "absent"
    path = Path(spec.origin).parent.joinpath(*inside) if inside else Path(spec.origin)
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return digest(path.read_bytes())
