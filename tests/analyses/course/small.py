"""Small cohorts with one sample a person."""

import numpy as np
import pandas as pd

CN = {"controls": "diagnosis=CN"}


def cross_section(markers, ill):
    people = pd.Index([f"P{n}" for n in range(len(ill))], name="id")
    samples = pd.DataFrame({"diagnosis": np.where(ill, "AD", "CN")}, people)
    return {"view": {"m": pd.DataFrame(markers, people).add_prefix("x")}, "samples": samples, **CN}


def sequence(seed, people=300, onsets=(0, 2, 4, 6, 8, 10)):
    rng = np.random.default_rng(seed)
    time = np.where(np.arange(people) < 0.4 * people, -9, rng.uniform(0, 16, people))
    markers = (0.5 * (time[:, None] - np.array(onsets))).clip(0, 4)
    return markers + rng.standard_normal(markers.shape), time, rng
