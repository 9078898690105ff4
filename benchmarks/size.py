"""How often each test rejects a true sub-model at a nominal 5%, on the paper's 90 designs."""

from common import PAPER_GRID, show

import spatial_liu as sl

if __name__ == "__main__":
    for convention, reps in (("default", 20_000), ("paper", 2_000)):
        table = sl.simulate(
            **PAPER_GRID, delta=0, convention=convention, reps=reps, seed=1, n_jobs=2
        ).table
        rates = table[table["estimator"] == "ml"]
        percent = 100 * rates.pivot_table("rejection_rate", ["side", "p2"], "rho", "max")
        low, high = 100 * rates["rejection_rate"].agg(["min", "max"])
        print(
            f"{convention}, {reps:,} replicates: {low:.2f}% to {high:.2f}%. The highest over rho_x:"
        )
        show(percent.reset_index())
