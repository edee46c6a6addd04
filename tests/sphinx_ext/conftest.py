import pytest

from sphinx_ext.sites import Site


@pytest.fixture
def site(project):
    return Site(project)
