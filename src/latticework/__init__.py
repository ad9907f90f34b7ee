"""Fast structured prediction, with a certificate for each convex fit."""

import lazy_loader

from latticework import _pickles as _pickles  # installs the import hook that pickles need

__version__ = "0.1.0"

# The public names are listed in __init__.pyi. Each is imported on first use, so that importing the
# package loads neither NumPy nor scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
