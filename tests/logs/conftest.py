import pytest

from misstep.api.scoring import trace
from tests.support.logs import save


@pytest.fixture
def rows_of(tmp_path):
    return lambda records, **options: trace(save(tmp_path / "log", records), **options)
