"""Runs in a new Python kernel, so that it finds the packages that are installed later."""

import importlib.util
import os
import site
import sys

FOLDERS = ([site.getusersitepackages()] if site.ENABLE_USER_SITE else []) + site.getsitepackages()


def list_installed() -> set:
    return {(folder, name) for folder in FOLDERS if os.access(folder, os.R_OK) for name in os.listdir(folder)}


class LateFinder:
    """Is asked when an import is about to fail. Python looks for new folders and .pth files only at its start."""

    def __init__(self) -> None:
        self.known = list_installed()

    def find_spec(self, module: str, path: object = None, target: object = None) -> object:
        new = list_installed() - self.known if path is None else None
        if not new:
            return None
        self.known |= new
        for folder, name in sorted(new):
            if folder not in sys.path:
                sys.path.append(folder)
            if name.endswith(".pth"):
                site.addpackage(folder, name, None)
        importlib.invalidate_caches()
        return importlib.util.find_spec(module)


sys.meta_path.append(LateFinder())
