"""`--method tsr3d`: SIM over labels and angles."""

from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.unverified import ANY, all_hits, listed, query_figure
from retrieval.triangles.scoring import image_similarities
from retrieval.triangles.similarity import Tolerances, closeness


def rank(search: Search) -> list[Hit]:
    tolerance = search.options.angle_tolerance
    probes, triangle_of = query_figure(search).probes(tolerance)
    hits = all_hits(search, probes, Tolerances(tolerance, ANY))
    sims = closeness(probes[hits["probe"]], hits, ("k2", "k3"), tolerance)
    return listed(image_similarities(hits, triangle_of, sims)[0], search)
