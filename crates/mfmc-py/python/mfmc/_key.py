"""The key of a function's stored runs: a hash of all the code and the data that it can reach.

The user's own functions, classes and modules count by their contents, as they are in memory. An
installed library counts by its name, its version and the file that is used. Line numbers,
comments and docstrings do not count, nor does anything that differs from one process to the next.
"""

import copyreg
import dis
import functools
import hashlib
import importlib
import inspect
import io
import itertools
import logging
import os
import random
import site
import sys
import sysconfig
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path, PurePath
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from ._named import named_files
from .errors import InvalidError

ATOMS = (type(None), bool, int, float, complex, range, type(...), type(NotImplemented))

# These names reach code or data in ways that cannot be followed.
DYNAMIC = {"eval", "exec", "globals", "__import__"}

# Code with one of these names reads environment variables.
ENVIRONMENT = {"environ", "getenv"}

# What a run changed by itself, such as a counter or a cache, makes no new model. This takes the
# hash after a run back to the key before it.
_origins: dict[str, str] = {}


class Key:
    """The key of some objects, and the files that text in them names."""

    def __init__(self, name: str, objects: Any, is_versioned: bool) -> None:
        self.objects = objects
        walk = _Walk(objects)
        if walk.opaque and not is_versioned:
            raise InvalidError(
                f"model {name!r} uses {walk.opaque[0]}, in which a change cannot be seen. To "
                "store its runs, give the model a `version`, and change that when this changes"
            )
        self.text = _origins.get(walk.digest, walk.digest)
        self.files = sorted(named_files(walk.texts, walk.sources))

    def settle(self) -> None:
        """Notes the state in which a run has left the objects."""
        _origins[_Walk(self.objects).digest] = self.text


class _Walk:
    def __init__(self, root: Any) -> None:
        self.hash = hashlib.sha256()
        # Each object is held, so that no other takes its id.
        self.seen: dict[int, tuple[int, Any]] = {}
        self.texts: set[str] = set()
        # The files of the functions that ask where they are.
        self.sources: set[str] = set()
        self.reads_environment = False
        self.opaque: list[str] = []
        self.place = "the function"
        try:
            self.add(root)
        except RecursionError:
            self.opaque.append("data that are nested too deeply")
        if self.reads_environment:
            self.write([it for it in sorted(os.environ.items()) if it[0] in self.texts])
        self.digest = self.hash.hexdigest()

    def write(self, *words: Any) -> None:
        self.hash.update(ascii(words).encode())

    def add(self, item: Any) -> None:
        kind = type(item)
        if kind in ATOMS:
            self.write(hex(item) if kind is int else item)
        elif kind is str or isinstance(item, PurePath):
            text = str(item)
            self.write(kind.__name__, text)
            self.texts.add(text)
        elif kind in (bytes, bytearray):
            self.write(kind.__name__, len(item))
            self.hash.update(item)
        elif kind is tuple:
            self.add_all("tuple", item)
        elif kind in (set, frozenset):
            self.add_all("set", sorted(item, key=self.order))
        elif id(item) in self.seen:
            self.write("again", self.seen[id(item)][0])
        else:
            self.seen[id(item)] = len(self.seen), item
            self.add_object(item)

    def order(self, item: Any) -> str:
        """Sorts a set, whose own order differs between processes."""
        kept = self.hash, self.seen
        self.hash, self.seen = hashlib.sha256(), {} if type(item) is str else dict(self.seen)
        self.add(item)
        digest = self.hash.hexdigest()
        self.hash, self.seen = kept
        return digest

    def add_all(self, label: str, items: Any) -> None:
        self.write(label, len(items))
        for item in items:
            self.add(item)

    def add_named(self, name: str, item: Any) -> None:
        outer, self.place = self.place, f"`{name}`"
        self.write(name)
        self.add(item)
        self.place = outer

    def add_object(self, item: Any) -> None:
        kind = type(item)
        if kind is list:
            self.add_all("list", item)
        elif kind in (dict, MappingProxyType):
            self.add_all("dict", list(item.items()))
        elif kind in (np.ndarray, np.memmap) and not item.dtype.hasobject:
            self.write("array", item.dtype.descr, item.shape)
            self.hash.update(np.ascontiguousarray(item).reshape(-1).view(np.uint8).data)
        elif item is os.environ:
            self.reads_environment = True
        elif kind is FunctionType:
            self.add_function(item)
        elif kind is MethodType:
            self.add((item.__func__, item.__self__))
        elif kind is CodeType:
            self.add_code(item, None)
        elif isinstance(item, ModuleType):
            self.add_module(item)
        elif isinstance(item, type):
            self.add_class(item)
        elif kind is GetSetDescriptorType:
            self.write(item.__qualname__)
        elif isinstance(item, property):
            self.add((item.fget, item.fset))
        elif isinstance(item, functools.cached_property):
            self.add(item.func)
        elif isinstance(item, weakref.ref):
            self.add(item())
        elif _is_inert(item):
            self.write(kind.__name__)
        elif _is_library(kind.__module__) and _is_wrapper(item):
            # A cache or a compiler. Its settings count, and what it has collected does not.
            public = [it for it in getattr(item, "__dict__", {}).items() if it[0][:1] != "_"]
            settings = [it for it in public if type(it[1]) in (*ATOMS, str)]
            self.add((kind, item.__wrapped__, settings))
        else:
            self.add_state(item)

    def add_state(self, item: Any) -> None:
        """Any other object counts as pickle would see it, and one of the user's by all it holds."""
        kind = type(item)
        self.add(kind)
        try:
            reducer = copyreg.dispatch_table.get(kind)
            parts = reducer(item) if reducer else item.__reduce_ex__(4)
        except Exception:
            self.opaque.append(f"{self.place}, a {kind.__module__}.{kind.__qualname__}")
            parts = ()
        if isinstance(parts, str):
            self.write(parts)
            self.add_origin(getattr(item, "__module__", None))
        else:
            self.add(tuple(list(part) if isinstance(part, Iterator) else part for part in parts))
        if not _is_library(kind.__module__):
            self.add(getattr(item, "__dict__", None))

    def add_function(self, function: FunctionType) -> None:
        code, module = function.__code__, function.__globals__.get("__name__")
        home = getattr(sys.modules.get(module or ""), "__dict__", None)
        is_library = function.__globals__ is home and _is_library(module)
        if is_library:
            self.write(code.co_qualname)
            self.add_origin(module)
        else:
            self.add_code(code, function.__doc__)
            for name, item in self.used_by(code, function.__globals__):
                self.add_named(name, item)
        # A library's function holds something of the user's only if a call made it.
        if not is_library or "<locals>" in code.co_qualname:
            self.add((function.__defaults__, function.__kwdefaults__, vars(function)))
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
                try:
                    contents = cell.cell_contents
                except ValueError:
                    contents = None
                self.add_named(name, contents)

    def add_code(self, code: CodeType, docstring: str | None) -> None:
        self.reads_environment |= not ENVIRONMENT.isdisjoint(code.co_names)
        if "import_module" in code.co_names:
            self.opaque.append("`import_module`")
        self.write(code.co_argcount, code.co_kwonlyargcount, code.co_varnames)
        self.write(code.co_code, code.co_exceptiontable, code.co_names)
        loaded = {it.arg for it in dis.get_instructions(code) if it.opcode in dis.hasconst}
        for index, constant in enumerate(code.co_consts):
            self.add(None if constant == docstring and index not in loaded else constant)

    def used_by(self, code: CodeType, scope: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """The globals that code reads, and the modules that it imports."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            name = step.argval
            if step.opname == "IMPORT_NAME":
                level, members = steps[index - 2].argval, steps[index - 1].argval
                for member in [None, *(members or ())]:
                    whole = "." * level + ".".join(filter(None, (name, member)))
                    yield whole, _imported(whole, scope.get("__package__"))
            elif step.opname not in ("LOAD_GLOBAL", "LOAD_NAME"):
                continue
            elif name == "__file__":
                self.sources.add(str(scope.get(name, "")))
            elif scope.get(name) is sys and steps[index + 1].argval == "argv":
                yield "sys.argv", sys.argv[1:]
            elif scope.get(name) is sys and steps[index + 1].argval == "modules":
                self.opaque.append("`sys.modules`")
            elif name in scope:
                item = scope[name]
                # Of the user's own module, only the part that is named counts.
                for later in itertools.islice(steps, index + 1, None):
                    is_own = isinstance(item, ModuleType) and not _is_library(item.__name__)
                    is_part = later.opname in ("LOAD_ATTR", "LOAD_METHOD")
                    if not (is_own and is_part and later.argval in vars(item)):
                        break
                    name, item = f"{name}.{later.argval}", vars(item)[later.argval]
                yield name, item
            elif name in DYNAMIC:
                self.opaque.append(f"`{name}`")
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self.used_by(constant, scope)

    def add_module(self, module: ModuleType) -> None:
        self.add_origin(module.__name__)
        if not _is_library(module.__name__):
            for name, item in sorted(vars(module).items()):
                if not name.startswith("__"):
                    self.add_named(name, item)

    def add_class(self, kind: type) -> None:
        self.write(kind.__qualname__)
        self.add_origin(kind.__module__)
        if not _is_library(kind.__module__):
            self.add(kind.__bases__)
            for name, item in sorted(vars(kind).items()):
                is_bookkeeping = name == "_abc_impl" or name.startswith("__")
                if not is_bookkeeping or callable(item):
                    self.add_named(name, item)

    def add_origin(self, name: str | None) -> None:
        """A library's release, or the file of a compiled module of the user's."""
        path = getattr(sys.modules.get(name or ""), "__file__", None)
        package = (name or "").partition(".")[0]
        if _is_library(name):
            self.write(name)
            if package in sys.stdlib_module_names or package == __package__:
                return
            self.write(str(getattr(sys.modules.get(package), "__version__", "")))
        elif path is None or path.endswith(".py"):
            return
        if path is not None and os.path.isfile(path):
            self.write(_digest(path, os.stat(path).st_mtime_ns))


def own_packages() -> list[ModuleType]:
    """The user's imported modules and packages, but for those with compiled parts."""
    files: dict[str, dict[str, str]] = {}
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would load it.
        if type(module) is ModuleType and (path := vars(module).get("__file__")):
            files.setdefault(name.partition(".")[0], {})[name] = path
    return [
        sys.modules[package]
        for package, paths in files.items()
        if getattr(sys.modules.get(package), "__name__", None) == package
        and all(path.endswith(".py") for path in paths.values())
        and not _is_library(next(iter(paths)))
    ]


def _imported(name: str, package: str | None) -> ModuleType | None:
    try:
        return importlib.import_module(name, package)
    except ImportError:
        # It is a member of a module, or one that the function does without.
        return None


def _is_wrapper(item: Any) -> bool:
    if isinstance(item, functools.partial):
        return False
    is_method = isinstance(item, staticmethod | classmethod)
    return is_method or inspect.getattr_static(item, "__wrapped__", None) is not None


def _is_inert(item: Any) -> bool:
    """Whether an object's state cannot be part of a repeatable model. A model that draws from a
    generator is noisy, which repeating a sample shows."""
    generators = (random.Random, np.random.Generator, np.random.RandomState)
    locks = (type(threading.Lock()), type(threading.RLock()))
    is_log = isinstance(item, io.IOBase) and (item.closed or not item.readable())
    return is_log or isinstance(item, (logging.Logger, *generators, *locks))


def _is_library(name: str | None) -> bool:
    if not isinstance(name, str) or name == "__main__":
        return False
    package = name.partition(".")[0]
    path = getattr(sys.modules.get(name) or sys.modules.get(package), "__file__", None)
    if path is None:
        return package in sys.stdlib_module_names
    return package == __package__ or _is_installed(path, package)


@functools.cache
def _is_installed(path: str, package: str) -> bool:
    """Whether a file came with Python or from an index, and so has a telling version."""
    sites = [*site.getsitepackages(), site.getusersitepackages()]
    for folder in (Path(it) for it in sites if Path(path).is_relative_to(it)):
        # pip leaves this file with what it installs from a folder or a repository. Conda's
        # packages were built so, and have it too.
        marks = folder.glob("*.dist-info/direct_url.json")
        records = (it.with_name("RECORD") for it in marks if not _is_conda(it.parent))
        lines = (line for it in records if it.exists() for line in it.read_text().splitlines())
        return not any(line.startswith((f"{package}/", f"{package}.")) for line in lines)
    return Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def _is_conda(metadata: Path) -> bool:
    installer = metadata / "INSTALLER"
    return installer.exists() and installer.read_text().strip() == "conda"


@functools.cache
def _digest(path: str, _modified: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
