"""Imports the user's file, and notes what it uses meanwhile, for the key of `--resume`."""

from __future__ import annotations

import os
import sys
from importlib import machinery, util
from types import CodeType, ModuleType
from typing import Any

from .errors import is_installed
from .link import Head


class _SourceLoader(machinery.SourceFileLoader):
    """Uses no `__pycache__`, which misses an edit that keeps a file's size and second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _finder_for(folder: str) -> machinery.FileFinder:
    if is_installed(folder) or not os.path.isdir(folder):
        raise ImportError
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_SourceLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def load(path: str) -> tuple[ModuleType, Head]:
    folder, file = os.path.split(os.path.realpath(path))
    stem = os.path.splitext(file)[0]
    name = f"capdag_{stem}" if stem in sys.modules else stem
    sys.argv[0], sys.path[0] = path, folder
    sys.path_hooks.insert(0, _finder_for)
    sys.path_importer_cache.clear()
    loader = _SourceLoader(name, os.path.join(folder, file))
    spec = util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = util.module_from_spec(spec)

    read: set[str] = set()
    written: set[str] = set()
    is_loading = True

    def note(event: str, args: tuple[Any, ...]) -> None:
        if not is_loading or event not in ("open", "os.listdir", "os.scandir", "os.rename"):
            return
        target = args[1 if event == "os.rename" else 0]
        writes = event == "os.rename" or (event == "open" and args[2] & (os.O_WRONLY | os.O_CREAT))
        if isinstance(target, (str, bytes, os.PathLike)):
            (written if writes else read).add(os.path.abspath(os.fsdecode(target)))

    sys.addaudithook(note)
    loader.exec_module(module)
    is_loading = False
    # A model that is downloaded now would look like code that has changed under the run.
    caches = _cache_folders(folder)
    return module, _used({each for each in read - written if not each.startswith(caches)})


def _cache_folders(project: str) -> tuple[str, ...]:
    named = [os.environ.get(name) for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")]
    usual = [os.path.expanduser(each) for each in ("~/.cache", "~/Library/Caches")]
    folders = [os.path.join(os.path.abspath(each), "") for each in [*named, *usual] if each]
    return tuple(each for each in folders if not os.path.join(project, "").startswith(each))


def _used(read: set[str]) -> Head:
    loaded, versions = set(), []
    for name, module in list(sys.modules.items()):
        # `getattr` would make a lazy module load, or warn.
        names = object.__getattribute__(module, "__dict__") if _is_module(module) else {}
        file, version = names.get("__file__"), names.get("__version__")
        if not isinstance(file, str) or not os.path.isabs(file):
            continue
        if not is_installed(file):
            loaded.add(os.path.realpath(file))
        elif "-packages/" in file and "." not in name and isinstance(version, str):
            versions.append(f"{name} {version}")
    # Imports list the folders of the search path, and those of packages.
    searched = {os.path.realpath(each) for each in [*sys.path, *sys.path_importer_cache]}
    own = {os.path.realpath(each) for each in read if not is_installed(each)}
    data = sorted(filter(os.path.exists, own - loaded - searched))
    return {"loaded": sorted(loaded), "read": data, "versions": sorted(versions)}


def _is_module(value: object) -> bool:
    return issubclass(type(value), ModuleType)
