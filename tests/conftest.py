import os
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from threadpoolctl import threadpool_limits

import spatial_liu as sl

matplotlib.use("Agg")
threadpool_limits(1)


@pytest.fixture(scope="session")
def tracts():
    return sl.load_dataset("boston")


@pytest.fixture(scope="session")
def boston(tracts):
    return sl.CAR.from_formula(sl.BOSTON_FORMULA, tracts, w="queen").fit()


@pytest.fixture(scope="session")
def boston_bic(boston):
    return boston.shrink(select="bic")


@pytest.fixture(scope="session")
def extra_data():
    """The folder with the two data sets that we may not ship."""
    if not os.environ.get("SPATIAL_LIU_EXTRA_DATA"):
        pytest.skip("SPATIAL_LIU_EXTRA_DATA is not set")
    return Path(os.environ["SPATIAL_LIU_EXTRA_DATA"])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
