"""Let a package offer names that are imported only when first used."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


def export_lazily(package: str, names_by_module: dict[str, str]) -> list[str]:
    """Each value is some names with spaces between. Returns them all, for `__all__`."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    class Package(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in homes:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            return getattr(import_module(homes[name], package), name)

        def __setattr__(self, name: str, value: Any) -> None:
            if name not in homes:  # importing the module picker would hide the function picker
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return [*super().__dir__(), *homes]

    sys.modules[package].__class__ = Package
    return sorted(homes)
