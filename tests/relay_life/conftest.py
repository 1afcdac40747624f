from itertools import count

import pytest
from life_tables import fleet

from lineside import relay_life


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write a table to a new file, and give its path."""
    folder, numbers = tmp_path_factory.mktemp("tables"), count()

    def write(table, **how):
        table.write_csv(path := folder / f"table{next(numbers)}.csv", **how)
        return path

    return write


@pytest.fixture(scope="session")
def life_model(save):
    """Trained on enough units for every member of the blend to be tried."""
    return relay_life.train(save(fleet(30)))
