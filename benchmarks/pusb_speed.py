"""Time a default PUSB fit against pu-toolbox's, on one thread."""

import time
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import runner
from benchmarks.protocols import pusb_draw
from pulib import PUSB

REPEATS = 5  # before and again after the peer, to even out other load


def work(folder: Path, seed: int) -> runner.Row:
    from pu_toolbox.estimators.bias_aware import PUSBKernelClassifier

    draw = pusb_draw(folder, "spambase", 0.4, 800, seed)
    ours = PUSB(0.4, sampling="case-control", random_state=seed)
    peer = PUSBKernelClassifier()

    def time_ours() -> float:
        started = time.process_time()
        for _ in range(REPEATS):
            ours.fit(draw.X, draw.s)
        return (time.process_time() - started) / REPEATS

    before = time_ours()
    started = time.process_time()
    peer.fit(draw.X, draw.s, class_prior=0.4)
    peer_seconds = time.process_time() - started
    seconds = (before + time_ours()) / 2
    return {
        "seconds": seconds,
        "peer_seconds": peer_seconds,
        "ratio": peer_seconds / seconds,
        "error": float((ours.predict(draw.X_test) != draw.y_test).mean()),
        "peer_error": float((peer.predict(draw.X_test) != draw.y_test).mean()),
    }


def main() -> None:
    options = runner.arguments(__doc__, seeds=3, sets=["spambase"])
    runner.require("pu_toolbox")
    path = options.out / "pusb_speed.csv"
    jobs = runner.grid(seed=range(options.seeds))
    runner.run(partial(work, options.data), jobs, path, options.jobs)
    print(pd.read_csv(path))


if __name__ == "__main__":
    main()
