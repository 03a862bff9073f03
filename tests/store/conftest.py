import numpy as np
import pytest

from tests.reuse import photo, resized, save
from tests.scenes import BLUE, GREEN, canvas


@pytest.fixture(scope="session")
def album(new_collection, tmp_path_factory):
    """Searched for duplicates, and only to be read. Image 1 is `a_original`."""
    folder, original = tmp_path_factory.mktemp("album"), photo(1)
    field = np.vstack([canvas(BLUE, height=90), canvas(GREEN, height=90)])
    train = save(folder / "train", a_original=original, b_other=photo(2), c_field=field)
    save(train, d_small=resized(original, 0.8))
    test = save(folder / "test", e_crop=original[40:170, 230:60:-1], f_other=photo(2), g=photo(3))
    with new_collection('an "album"') as album:
        album.ingest(train, tags={"split": "train"})
        album.ingest(test, tags={"split": "test"})
        album.find_duplicates()
        yield album
