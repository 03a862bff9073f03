import subprocess
import sys

from retrieval.search.methods import METHODS
from retrieval.settings import PaperOptions, SearchOptions

MAIN_PATH = """
    ingest.describing ingest.objects duplicates.finding search.comparison search.searcher
    search.triangles search.regions search.layout
"""
FOR_COMPARISON = """
    paper_triangles paper_regions harris strategies polygons
    bags tsr_keys sgmd tree_distance histograms
"""


def test_the_main_path_loads_nothing_that_is_only_for_comparison():
    imports = ", ".join(f"retrieval.{module}" for module in MAIN_PATH.split())
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {imports}; print(*sys.modules)"], text=True
    )
    ours = {name.rpartition(".")[2] for name in loaded.split() if name.startswith("retrieval.")}
    assert "verification" in ours and not ours & set(FOR_COMPARISON.split())


def test_every_method_names_a_function():
    assert all(callable(method.rank) for method in METHODS.values())


def test_the_papers_options_are_given_beside_the_others():
    assert SearchOptions.of(top=3, degree=5) == SearchOptions(top=3, papers=PaperOptions(degree=5))
