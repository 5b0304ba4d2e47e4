"""Compares Bradley-Terry strengths with published ones, on two data sets of the R package BradleyTerry2.

The data (Turner and Firth, GPL) is not shipped. Set TILTYARD_PAIRS to a folder that holds baseball.csv and
icehockey.csv, each with the columns a, b and winner, and icehockey.published.csv, with College Hockey News's ratings
for 2009-10 in the columns item and krach.
"""

import csv
import math
import os
from pathlib import Path
from statistics import fmean

from tiltyard.results.ranking import RankingRequest, rank

# From the package's vignette, with Baltimore at 0.
BASEBALL = {
    "Boston": 1.1077,
    "Cleveland": 0.6839,
    "Detroit": 1.4364,
    "Milwaukee": 1.5814,
    "New York": 1.2476,
    "Toronto": 1.2945,
}


def strengths(table: Path) -> dict[str, float]:
    return {standing.name: standing.score for standing in rank(table, RankingRequest("bradley-terry")).entrants}


def main() -> None:
    if not (given := os.environ.get("TILTYARD_PAIRS")):
        print("Not run: TILTYARD_PAIRS is not set.")
        return
    ours = strengths(Path(given, "baseball.csv"))
    worst = max(abs(ours[team] - ours["Baltimore"] - published) for team, published in BASEBALL.items())
    print(f"baseball: {len(BASEBALL)} log strengths, at most {worst:.5f} from the published ones")
    ours = strengths(Path(given, "icehockey.csv"))
    with Path(given, "icehockey.published.csv").open() as ratings:
        gaps = [ours[row["item"]] - math.log(float(row["krach"])) for row in csv.DictReader(ratings)]
    worst = max(abs(gap - fmean(gaps)) for gap in gaps)
    print(f"ice hockey: {len(gaps)} ratings, at most {worst:.3%} from the published ones, up to a common factor")
