import os

import cv2
import numpy as np
import pytest

from retrieval.models import HubUnavailable, load
from tests.tiny_models import model_cache, write_tiny_model  # noqa: F401


@pytest.fixture
def tiny(tmp_path):
    """Writes a tiny model, and returns its folder."""
    return lambda name="dinov2", seed=0: write_tiny_model(tmp_path / f"{name}-{seed}", name, seed)


@pytest.fixture(scope="session")
def pictures():
    """Four smooth, colourful pictures of different shapes."""
    random = np.random.default_rng(0)
    sizes = [(320, 240), (224, 224), (90, 400), (640, 480)]
    return [cv2.resize(random.integers(0, 256, (3, 3, 3), np.uint8), size) for size in sizes]


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """Loads a real model, once for the run."""
    if os.environ.get("RETRIEVAL_TEST_MODELS") != "1":
        pytest.skip("the real models run only with RETRIEVAL_TEST_MODELS=1")
    cache, loaded = tmp_path_factory.mktemp("real models"), {}

    def get(name):
        if name not in loaded:
            embedder = load(name)
            try:
                with pytest.MonkeyPatch.context() as patch:
                    patch.setenv("RETRIEVAL_CACHE", str(cache))
                    embedder.prepare()
                    if embedder.reads_text:
                        embedder.embed_text("loaded")
            except HubUnavailable as error:
                pytest.skip(str(error))
            loaded[name] = embedder
        return loaded[name]

    return get
