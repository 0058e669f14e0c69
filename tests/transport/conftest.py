import pytest
from processes import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site
