"""Which code and libraries a piece of work rests on, so that it is redone when they change."""

import sys
from functools import cache
from importlib import metadata, util
from pathlib import Path

import grimp

from pipelines.runtime.files import bundled, digest

PACKAGES = ("pipelines", "earliest_model", "calchas_model")
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "psycopg2": "psycopg2-binary"}


def code_version(*modules: str) -> str:
    """Of these modules, all that they import, and the libraries among that."""
    used = {*modules, *(each for name in modules for each in _upstream(name))}
    return digest([(name, _version(name)) for name in sorted(used)])


def whole_version() -> str:
    """Of everything that a run could use."""
    return digest(code_version(*_imports().modules), files_version("pipelines", "*.html"))


def files_version(folder: str, pattern: str) -> str:
    return digest([path.read_bytes() for path in sorted(bundled(folder).rglob(pattern))])


@cache
def _imports() -> grimp.ImportGraph:
    return grimp.build_graph(*PACKAGES, include_external_packages=True, cache_dir=None)


def _upstream(module: str) -> set[str]:
    return _imports().find_upstream_modules(module) if module in _imports().modules else set()


@cache
def _version(module: str) -> str:
    if module in sys.stdlib_module_names:
        return str(sys.version_info[:2])
    package, *inside = module.split(".")
    try:
        return metadata.version(_DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:
        # By its path, since to find a module's own spec is to import its package.
        spec = util.find_spec(package)
        if spec is None or spec.origin is None:
            return "absent"
        path = Path(spec.origin).parent.joinpath(*inside) if inside else Path(spec.origin)
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        return digest(path.read_bytes())
