"""Find the code, SQL and templates that a stage depends on, by reading its module's source.

A module depends on each module that it names, wherever in the file it imports it; on the files
beside it that are not Python; and on each folder of SQL whose name it quotes.
"""

import re
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path

from firstlight.tasks.cache.fingerprint import fingerprint

ROOTS = {name: Path(str(files(f"firstlight.{name}"))) for name in ("tasks", "sql")}

_LIBRARIES = (
    "duckdb",
    "jinja2",
    "leather",
    "mlxtend",
    "mtkahypar",
    "numba",
    "numpy",
    "onnxruntime",
    "pandas",
    "pyarrow",
    "python-calamine",
    "scikit-learn",
    "scipy",
    "tokenizers",
)
_DATA_SUFFIXES = {".sql", ".jinja", ".css", ".js", ".json", ".txt"}
# Patterns, because parsing every module would add a third of a second to each run.
_MODULE = re.compile(r"(firstlight(?:\.\w+)*)(?: import (\([^)]*\)|.*))?")
_QUOTED_FOLDER = re.compile(r"""["'](\w+)(/|["'])""")


@cache
def code_fingerprint(module: str) -> str:
    """Hash all that `module` can run, since Prefect's own source hash misses a task's helpers."""
    return _fingerprint_of(dependencies(module))


@cache
def installation_fingerprint() -> str:
    """Hash all the stages' code, to compare two machines."""
    found = (path for root in ROOTS.values() for path in root.rglob("*"))
    return _fingerprint_of({path for path in found if path.suffix in {".py", *_DATA_SUFFIXES}})


def dependencies(module: str) -> set[Path]:
    found: set[Path] = set()
    waiting = set(filter(None, [_source_of(module)]))
    while waiting:
        found |= waiting
        waiting = {each for path in waiting for each in _used_by(path)} - found
    return found


def _fingerprint_of(paths: set[Path]) -> str:
    named = {
        f"{name}{str(path).removeprefix(str(root))}": path
        for name, root in ROOTS.items()
        for path in paths
        if str(path).startswith(f"{root}/")
    }
    return fingerprint([named, sys.version_info[:2], _library_versions()])


@cache
def _library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # It belongs to an extra.
            versions[name] = metadata.version(name)
    return versions


@cache
def _source_of(module: str) -> Path | None:
    package, *parts = module.removeprefix("firstlight.").split(".")
    if package not in ROOTS:
        return None
    path = ROOTS[package].joinpath(*parts)
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)


@cache
def _used_by(path: Path) -> set[Path]:
    if path.suffix != ".py" or path.parent == ROOTS["sql"]:
        return set()
    source = path.read_text(encoding="utf-8")
    modules = set()
    for package, names in _MODULE.findall(source):
        modules |= {package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))}
    used = set(filter(None, map(_source_of, modules)))
    if "iter_modules" in source:  # A registry that imports whatever its folder holds.
        used |= set(path.parent.rglob("*.py"))
    for name, after in set(_QUOTED_FOLDER.findall(source)):
        if after == "/" or "firstlight.sql" in modules:
            used |= _data_in(ROOTS["sql"] / name)
    return used | _data_in(path.parent)


@cache
def _data_in(folder: Path) -> set[Path]:
    """List the files below a folder that are not Python, leaving other packages theirs."""
    found = set()
    for path in folder.glob("[!._]*"):
        if path.suffix in _DATA_SUFFIXES:
            found.add(path)
        elif path.suffix != ".py" and path.is_dir() and not (path / "__init__.py").exists():
            found |= _data_in(path)
    return found
