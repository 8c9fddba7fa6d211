"""Compare the default method with tuned peers on public data, and take it apart.

    uv run --group benchmarks python -m benchmarks.accuracy DATA [--seeds 0 1 2]

DATA holds the unpacked data sets; docs/accuracy.md says where they come from. A peer's figure is
its best configuration, chosen on the truth, which favours it. Firstlight runs on its defaults.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.peers import Problem, lightfm, neighbours
from benchmarks.splits import BY_TIME, PUBLIC, ndcg_and_coverage, write_split
from firstlight.flows.results import publish_results
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings

PEERS = {"LightFM": (lightfm, (5, 15, 30)), "content neighbours": (neighbours, (30, 100, 300))}
ABLATIONS = {
    "without rules": ["rules"],
    "without groups": ["groups"],
    "without interrelated": ["interrelated"],
    "without all three": ["rules", "groups", "interrelated"],
}


def firstlight(split: Path, **chosen: object) -> tuple[float, float]:
    inputs = {name: split / f"{name}.parquet" for name in ("interactions", "items")}
    with locked_workspace(Settings(**inputs, out=split / "out", **chosen), "run") as workspace:
        lists = publish_results(workspace).folder / "recommendations.parquet"
    return ndcg_and_coverage(split, lists)


def tuned_peer(split: Path, name: str) -> float:
    peer, configurations = PEERS[name]
    problems = [Problem(split), Problem(split, with_text=False)]
    best = 0.0
    for problem in {problem.known.shape: problem for problem in problems}.values():
        for lists in peer(problem, configurations):
            lists.to_parquet(split / "peer.parquet")
            best = max(best, ndcg_and_coverage(split, split / "peer.parquet")[0])
    return best


def measure(split: Path, parts: list[str]) -> dict[str, float]:
    figures = dict(zip(("blend", "coverage"), firstlight(split), strict=True))
    if "peers" in parts:
        figures |= {name: tuned_peer(split, name) for name in PEERS}
    if "ablation" in parts:
        for name, signals in ABLATIONS.items():
            figures[name] = firstlight(split, without_signals=signals)[0]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=PUBLIC, default=list(PUBLIC))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parts = ["peers", "ablation"]
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    options = parser.parse_args()
    rows = {}
    for name in options.sets:
        log, items = PUBLIC[name](options.data)
        for seed in options.seeds[: 1 if name in BY_TIME else None]:
            with TemporaryDirectory() as folder:
                split = write_split(log, items, Path(folder), seed=seed, by_time=name in BY_TIME)
                rows[name, seed] = measure(split, options.parts)
            print(
                name,
                seed,
                {key: round(float(x), 4) for key, x in rows[name, seed].items()},
                flush=True,
            )
    print(pd.DataFrame(rows).T.groupby(level=0, sort=False).mean().round(4).to_string())


if __name__ == "__main__":
    main()
