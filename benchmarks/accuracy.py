"""Compare the default method with tuned peers on public data, by NDCG@20.

    uv run --group benchmarks python -m benchmarks.accuracy DATA

DATA holds the unpacked data sets; docs/accuracy.md says where they come from. The parts are past
nights with their new items, the same nights with the whole catalogue, and untouched items. A peer's
figure is its best configuration, chosen on the truth, which favours it. Firstlight runs on its
defaults. Each result is a line of JSON, and a table of each part follows on standard error.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.peers import Problem
from benchmarks.public_data import BY_TIME, PUBLIC
from benchmarks.splits import Split, coverage, hide_items, ndcg, replay_night
from benchmarks.tuned_peers import Peer, judge, night_peers, untouched_peers

_WHOLE = ["movietweetings", "online-retail", "amazon-toys"]
PARTS = {
    "nights": [*_WHOLE, "amazon-games", "travel-stackexchange"],
    "catalogue": _WHOLE,
    "untouched": [name for name in PUBLIC if name != "online-retail"],
}
FIRSTLIGHT = "firstlight"

Result = dict[str, Any]
# By part, the splits to average over. The parts' first splits have the same inputs, and so on.
Trials = dict[str, list[Split]]


def firstlight(split: Split, **settings: object) -> dict[str, float]:
    """Measure the judged users' lists. `first_light` is the coverage of untouched candidates."""
    from firstlight.tasks.recommender import Recommender

    lists = Recommender(**settings).fit(split.log, split.items).recommend(split.judged_users)
    return {
        "ndcg": ndcg(split.truth, lists),
        "coverage": coverage(split.candidates, lists),
        "first_light": coverage(split.candidates.difference(split.log.item_id.unique()), lists),
    }


def firstlight_results(trials: Trials, settings: dict[str, object]) -> Iterator[Result]:
    method = " ".join([FIRSTLIGHT, *(f"{name}={value}" for name, value in settings.items())])
    for part, splits in trials.items():
        candidates = "all" if part == "catalogue" else "new"
        found = pd.DataFrame(firstlight(each, candidates=candidates, **settings) for each in splits)
        means = found.mean().dropna().round(4).to_dict()
        yield {"part": part, "method": method, **means, "each": found.ndcg.round(4).tolist()}


def peer_results(trials: Trials, peers: dict[str, Peer]) -> Iterator[Result]:
    alike = list(zip(*trials.values(), strict=True)) if peers else []
    problems = [Problem(splits[0].log, splits[0].items) for splits in alike]
    for method, peer in peers.items():
        judged = [judge(peer, *each) for each in zip(problems, alike, strict=True)]
        for part, figures in zip(trials, zip(*judged, strict=True), strict=True):
            found = pd.DataFrame(figures).dropna(axis=1)
            if not found.empty:
                best = found[found.mean().idxmax()]
                result = {"part": part, "method": method, "ndcg": round(best.mean(), 4)}
                yield result | {"each": best.round(4).tolist(), "configuration": best.name}


def results_of(name: str, options: argparse.Namespace) -> Iterator[Result]:
    parts = [part for part in options.parts if name in PARTS[part]]
    if not parts:
        return
    log, items = PUBLIC[name](options.data)
    nights = {
        part: [
            replay_night(log, items, share, whole_catalogue=part == "catalogue")
            for share in options.shares
        ]
        for part in parts
        if part != "untouched"
    }
    yield from _compared(nights, night_peers(), options)
    if "untouched" in parts:
        by_time = name in BY_TIME
        seeds = options.seeds[: 1 if by_time else None]
        splits = [hide_items(log, items, seed=seed, by_time=by_time) for seed in seeds]
        yield from _compared(
            {"untouched": splits}, untouched_peers(thorough=options.thorough), options
        )


def tables(results: list[Result]) -> Iterator[str]:
    """Lay each part out, with Firstlight over the best peer and those ratios' geometric mean."""
    for part, rows in pd.DataFrame(results).groupby("part", sort=False):
        table = rows.pivot_table("ndcg", "set", "method", aggfunc="last", sort=False)
        peers = table.loc[:, ~table.columns.str.startswith(FIRSTLIGHT)]
        if FIRSTLIGHT in table and not peers.empty:
            table["ratio"] = table[FIRSTLIGHT] / peers.max(axis=1)
            table.loc["geometric mean", "ratio"] = np.exp(np.log(table["ratio"]).mean())
        yield table.rename_axis(index=None, columns=part).round(3).to_string(na_rep="")


def _compared(
    trials: Trials, peers: dict[str, Peer], options: argparse.Namespace
) -> Iterator[Result]:
    if trials and FIRSTLIGHT in options.methods:
        given = {name: getattr(options, name) for name in ("text_model", "without_signals")}
        yield from firstlight_results(trials, {name: x for name, x in given.items() if x})
    if trials:
        asked = {name: x for name, x in peers.items() if {name, "peers"} & set(options.methods)}
        yield from peer_results(trials, asked)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    add("--sets", nargs="+", choices=PUBLIC, default=list(PUBLIC))
    methods = [FIRSTLIGHT, "peers", *night_peers() | untouched_peers()]
    add("--methods", nargs="*", choices=methods, default=methods[:2])
    add("--shares", nargs="+", type=float, default=[0.7, 0.8, 0.9], help="Where the nights lie.")
    add("--seeds", nargs="+", type=int, default=[0], help="For items that are hidden at random.")
    add("--thorough", action="store_true", help="Also try LightFM without ids, and for longer.")
    add("--text-model", help="Give Firstlight this sentence encoder.")
    add("--without-signals", nargs="+", help="Refit Firstlight without these signals.")
    add("--earlier", nargs="+", type=Path, default=[], help="Saved lines to add to the tables.")
    return parser.parse_args()


def main() -> None:
    options = _options()
    results = [json.loads(x) for path in options.earlier for x in path.read_text().splitlines()]
    for name in options.sets if options.methods else []:
        started = time.process_time()
        for result in results_of(name, options):
            seconds, started = time.process_time() - started, time.process_time()
            results.append({"set": name, **result, "cpu_seconds": round(seconds, 1)})
            print(json.dumps(results[-1]), flush=True)
    if results:
        print(*tables(results), sep="\n\n", file=sys.stderr)


if __name__ == "__main__":
    main()
