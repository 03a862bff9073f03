"""A task on disk: collection/, queries/ and the truth.json that `retrieval evaluate` reads."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from PIL import Image


@dataclass(frozen=True)
class Task:
    name: str
    folder: Path

    @property
    def collection(self):
        return self.folder / "collection"

    @property
    def queries(self):
        return self.folder / "queries"

    @property
    def truth_file(self):
        return self.folder / "truth.json"

    def truth(self):
        """The names of each query's right answers, by the query's name."""
        return json.loads(self.truth_file.read_text())

    def write(self, stored, asked):
        """Write (label, picture) pairs as the collection and as the queries.

        A picture is a path or an image. A query's right answers are the pictures with its label.
        """
        shutil.rmtree(self.folder, ignore_errors=True)
        answers = {}
        for label, name in _written(stored, self.collection):
            answers.setdefault(label, []).append(name)
        truth = {name: answers.get(label, []) for label, name in _written(asked, self.queries)}
        self.truth_file.write_text(json.dumps(truth))  # Last, so it marks a task that is whole.


def _written(labelled, folder):
    folder.mkdir(parents=True)
    for number, (label, picture) in enumerate(labelled):
        if isinstance(picture, Image.Image):
            picture.save(folder / (name := f"{number:06}.jpg"), quality=90)
        else:
            shutil.copyfile(picture, folder / (name := f"{number:06}{picture.suffix.lower()}"))
        yield label, name
