"""Do edge weights, coarsening and each k help? Usage: graph_verdict.py CITY [EPOCHS]

Keep the 500 epochs: the networks with zones learn slowly, and after 80 their loss is still worse than the majority's.
"""

import sys

import polars as pl

from dockcast import City
from dockcast.core.summary import as_text

QUESTIONS = {  # a model that has the thing, and one that differs only in lacking it
    "Edge weights": ("paper-2", "paper-1"),
    "Edge weights, with zones": ("paper-8", "paper-4"),
    "Zones from the day's trips": ("paper-3", "paper-1"),
    "Zones from KNN, k = 5": ("paper-4", "paper-1"),
    "Zones from KNN, k = 50": ("paper-5", "paper-1"),
    "Zones from KNN, k = 150": ("paper-6", "paper-1"),
    "The default's graph features": ("default", "default-no-graph"),
}

if __name__ == "__main__":
    models = sorted({model for pair in QUESTIONS.values() for model in pair})
    comparison = City(sys.argv[1]).compare_days(models, epochs=int(sys.argv[2]) if sys.argv[2:] else 500)
    rows = [
        {"question": question}
        | {
            measure: "{:+.3f} ({:+.3f} to {:+.3f})".format(*comparison.difference(*pair, measure))
            for measure in ("accuracy", "loss")
        }
        for question, pair in QUESTIONS.items()
    ]
    print(comparison.headline, as_text(comparison.table[:, :6]), as_text(pl.DataFrame(rows)), sep="\n\n")
