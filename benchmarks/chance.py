"""The strengths that chance reaches, for queries whose source is not in the collection.

python benchmarks/chance.py QUERIES [--db URL|FOLDER] [--collection NAME]
"""

import argparse
from pathlib import Path
from unittest import mock

from retrieval import Collection
from retrieval.search import locating

STRENGTHS = (8, 10, 12, 14, 16, 18, 20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--db")
    parser.add_argument("--collection")
    arguments = parser.parse_args()
    queries = sorted(arguments.queries.iterdir())
    strongest, run_passes = [], locating.run_passes

    def noting(matcher, *given):
        run_passes(matcher, *given)
        matched = [match.verdict.strength for match in matcher.matches.values()]
        strongest.append(max([0, *matched, *matcher.misses.values()]))

    with (
        mock.patch.object(locating, "run_passes", noting),
        Collection(arguments.db, arguments.collection) as collection,
    ):
        for answer in collection.search_many(queries):
            if answer.results:
                print(answer.query, "matched", answer.results[0].path)
    print("| Strength |", " | ".join(map(str, STRENGTHS)), "|")
    reached = (sum(best >= strength for best in strongest) for strength in STRENGTHS)
    print(f"| Of {len(queries):,} queries |", " | ".join(map(str, reached)), "|")


if __name__ == "__main__":
    main()
