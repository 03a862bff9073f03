"""`--method tsr5d`: SIM over labels, angles and orientations."""

from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.unverified import all_hits, listed, query_figure, tolerances_of
from retrieval.triangles.scoring import image_similarities
from retrieval.triangles.similarity import signature_similarity


def rank(search: Search) -> list[Hit]:
    tolerances = tolerances_of(search)
    probes, triangle_of = query_figure(search).probes(tolerances.angle)
    hits = all_hits(search, probes, tolerances)
    sims = signature_similarity(probes[hits["probe"]], hits, tolerances)
    return listed(image_similarities(hits, triangle_of, sims)[0], search)
