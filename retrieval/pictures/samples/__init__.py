"""Pictures made at run time, for the demo and for tests."""

from retrieval.pictures.samples.edits import postcard, turned_crop
from retrieval.pictures.samples.scenes import SCENES, paint

__all__ = ["SCENES", "paint", "postcard", "turned_crop"]
