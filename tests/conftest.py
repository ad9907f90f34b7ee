import os
from pathlib import Path

import pytest
from hypothesis import settings

# Property tests are seeded, and have no deadline because a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("LATTICEWORK_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data_file():
    """Gives the path of a real data file, or skips the test when it is absent."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is not in LATTICEWORK_DATA")
        return DATA / name

    return find
