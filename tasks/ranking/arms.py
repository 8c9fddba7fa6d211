"""Decide which users are the control of the experiment."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash


def is_control(user_ids: pa.Array | pa.ChunkedArray, share: float, seed: int) -> np.ndarray:
    """Return whether each user is in the control arm.

    The id alone decides, so a user keeps their arm from run to run, and a larger share only adds
    users. The salt keeps the arms apart from every other seeded choice, such as who wins a tie.

    >>> is_control(pa.array(["u1", "u2"]), share=0, seed=0).tolist()
    [False, False]
    """
    if not share:
        return np.zeros(len(user_ids), bool)
    salted = (f"control:{user_id}".encode() for user_id in user_ids.to_pylist())
    draws = np.fromiter((xxhash.xxh3_64_intdigest(each, seed) for each in salted), np.uint64)
    return draws < share * 2.0**64


def arm_names(in_control: np.ndarray) -> pa.Array:
    return pc.if_else(in_control, "control", "treatment")
