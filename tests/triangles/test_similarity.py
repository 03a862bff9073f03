import numpy as np
import pytest

from retrieval.triangles.signatures import SIGNATURE
from retrieval.triangles.similarity import Tolerances, image_similarity


def signatures(random, count):
    rows = np.zeros(count, SIGNATURE)
    rows["k1"] = random.integers(3, size=count)
    for key in "k2", "k3", "k4", "k5":
        rows[key] = random.integers(40, 65, count)
    return rows


def plain_sim(q, i, angle, orientation):
    """Eqs. 4 and 10."""
    q, i = ({name: int(row[name]) for name in SIGNATURE.names} for row in (q, i))
    angles = [abs(q[k] - i[k]) for k in ("k2", "k3")]
    third = abs((180 - q["k2"] - q["k3"]) - (180 - i["k2"] - i["k3"]))
    turns = [abs(q[k] - i[k]) for k in ("k4", "k5")]
    if q["k1"] != i["k1"] or max(*angles, third) > angle or max(turns) > orientation:
        return 0
    sim_a = 1 - sum(angles) / (2 * angle) if angle else 1
    sim_o = 1 - sum(turns) / (2 * orientation) if orientation else 1
    return (sim_a + sim_o) / 2


def plain_image_sim(query, image, *tolerances):
    """Eqs. 11 and 12, pairing each triangle once."""
    table = np.array([[plain_sim(q, i, *tolerances) for i in image] for q in query])
    total, taken = 0, set()
    for row in table:
        for column, sim in enumerate(row):
            if sim and sim == row.max() == table[:, column].max() and column not in taken:
                taken.add(column)
                total += sim
                break
    return total / len(query)


@pytest.mark.parametrize("tolerances", [(12, 24), (5, 9), (0, 24), (12, 0)])
@pytest.mark.parametrize("seed", range(3))
def test_sim_agrees_with_the_equations(seed, tolerances):
    random = np.random.default_rng(seed)
    query = signatures(random, 30)
    image = np.concatenate([signatures(random, 40), query[:5]])
    image = image[np.argsort(image["k1"], kind="stable")]
    found = image_similarity(query, np.arange(30), image, Tolerances(*tolerances))
    assert 0 < found < 1
    assert found == pytest.approx(plain_image_sim(query, image, *tolerances))


def test_repeated_signatures_pair_only_once():
    rows = np.repeat(signatures(np.random.default_rng(0), 4), 3)
    assert image_similarity(rows, np.arange(12), rows, Tolerances(12, 24)) == 1
    assert image_similarity(rows, np.arange(12), rows[::3], Tolerances(12, 24)) == pytest.approx(
        1 / 3
    )
