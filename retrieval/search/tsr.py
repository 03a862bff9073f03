"""`--method tsr`: the share of the query's TSR keys that an image has.

The keys follow from Δ-TSR's, so they need no rows of their own, and Dθ is free to change.
"""

import numpy as np

from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.unverified import listed, query_figure, same_label_hits
from retrieval.triangles.scoring import shared_keys, tsr_keys


def rank(search: Search) -> list[Hit]:
    classes, ours = search.options.theta_classes, query_figure(search).signatures()
    hits, k1 = same_label_hits(search, ours)
    wanted = np.unique(tsr_keys(ours["k1"], ours["k2"], ours["k3"], classes))
    found = tsr_keys(k1, hits["k2"], hits["k3"], classes)
    return listed(shared_keys(hits["image_id"], found, wanted, np.ones(len(wanted))), search)
