"""Invent a hobby shop: its catalogue, and the ratings of shoppers with planted tastes.

`python -m firstlight.data.generate` rewrites the sample. It draws only from `Random.random`,
whose sequence Python keeps the same from version to version.
"""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import TypeVar

from firstlight.data import SAMPLE
from firstlight.data.vocabulary import BRANDS, COLOURS, DEPARTMENTS, STYLES

Choice = TypeVar("Choice")

N_SHOPPERS = 1200
N_KNOWN = 432
N_NEW = 48
LOG_START = datetime(2024, 1, 1)
LOG_DAYS = 730


@dataclass(frozen=True)
class Product:
    name: str
    department: str
    pursuit: str
    style: str
    brand: str
    colour: str
    price: float
    in_stock: bool
    release_day: int
    appeal: float


def write_sample(folder: Path, seed: int = 0) -> None:
    """Write items.csv and interactions.csv. The last `N_NEW` products have no ratings."""
    random = Random(seed)
    products = _products(random)
    item_ids = [f"P{number:03}" for number in range(1, len(products) + 1)]
    ratings = sorted(
        (_moment(day).isoformat(" ", "seconds"), f"U{shopper:04}", item_ids[position], stars)
        for shopper in range(1, N_SHOPPERS + 1)
        for position, stars, day in _ratings_of_one_shopper(random, products[:N_KNOWN])
    )
    _write(folder / "items.csv", list(map(_catalogue_row, item_ids, products)))
    _write(
        folder / "interactions.csv",
        [
            {"user_id": user_id, "item_id": item_id, "rating": stars, "timestamp": moment}
            for moment, user_id, item_id, stars in ratings
        ],
    )


def _products(random: Random) -> list[Product]:
    designs = [
        (department, pursuit, name, price, style)
        for department, pursuits in DEPARTMENTS.items()
        for pursuit, goods in pursuits.items()
        for name, price in goods.items()
        for style in STYLES
    ]
    designs.sort(key=lambda _: random.random())
    products = []
    for position, (department, pursuit, name, price, style) in enumerate(
        designs[: N_KNOWN + N_NEW]
    ):
        # Two in five known products are on sale from the start; the rest arrive steadily.
        known_day = int((position / N_KNOWN - 0.4) / 0.6 * (LOG_DAYS - 60))
        new_day = LOG_DAYS - (N_KNOWN + N_NEW - position) // 4
        brand_position = _pick(random, range(len(BRANDS[department])))
        products.append(
            Product(
                name=name,
                department=department,
                pursuit=pursuit,
                style=style,
                brand=BRANDS[department][brand_position],
                colour=_pick(random, COLOURS),
                price=round(price * STYLES[style][0] * (0.8 + 0.4 * random.random())) + 0.95,
                in_stock=random.random() > 0.12,
                release_day=known_day if position < N_KNOWN else new_day,
                appeal=random.random() - 0.25 * brand_position,
            )
        )
    return products


def _ratings_of_one_shopper(
    random: Random, products: list[Product]
) -> list[tuple[int, int, float]]:
    """Return (product position, stars, day). Colour plays no part, so a model should ignore it."""
    hobbies = {
        department: _pick(random, list(DEPARTMENTS[department]))
        for department in [_pick(random, list(DEPARTMENTS)) for _ in range(2)]
    }
    style = _pick(random, list(STYLES))
    brands = {_pick(random, BRANDS[department]) for department in hobbies}
    generosity = random.random() - 0.5
    fits = [
        2.6 * (product.department in hobbies)
        + 1.6 * (hobbies.get(product.department) == product.pursuit)
        + 1.0 * (product.style == style)
        + 0.7 * (product.brand in brands)
        + product.appeal
        for product in products
    ]
    # Waiting times with rate exp(fit): the earliest are a weighted draw without replacement.
    waits = [-math.log(1 - random.random()) / math.exp(fit) for fit in fits]
    count = 5 + int(36 * random.random() ** 2)
    ratings = []
    for position in sorted(range(len(products)), key=waits.__getitem__)[:count]:
        stars = round(1.6 + 0.5 * fits[position] + generosity + 2 * (random.random() - 0.5))
        first_day = max(products[position].release_day, 0)
        day = first_day + (LOG_DAYS - first_day) * random.random() ** 1.5
        ratings.append((position, min(max(stars, 1), 5), day))
    return ratings


def _catalogue_row(item_id: str, product: Product) -> dict[str, object]:
    pitch = STYLES[product.style][1]
    return {
        "item_id": item_id,
        "title": f"{product.brand} {product.style} {product.name}",
        "department": product.department,
        "tags": f"{product.pursuit}|{product.style.lower()}",
        "brand": product.brand,
        "colour": product.colour,
        "price": f"{product.price:.2f}",
        "in_stock": int(product.in_stock),
        "release_date": _moment(product.release_day).date(),
        "description": f"{product.name.capitalize()} for {product.pursuit} that {pitch}.",
    }


def _pick(random: Random, options: Sequence[Choice]) -> Choice:
    return options[int(random.random() * len(options))]


def _moment(day: float) -> datetime:
    return LOG_START + timedelta(days=day)


def _write(path: Path, rows: list[dict[str, object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    write_sample(SAMPLE)
