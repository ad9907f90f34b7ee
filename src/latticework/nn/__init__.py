"""Everything that needs PyTorch."""

import lazy_loader

from latticework.extras import needs_extra

# The names are listed in __init__.pyi, and each is imported on first use.
_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    with needs_extra(f"latticework.nn.{name}"):
        return _find(name)
