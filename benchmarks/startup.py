"""Start-up time, beside importing the libraries that any such tool needs."""

import subprocess
import sys
from functools import partial

import numpy as np
from common import seconds, show

COMMANDS = {
    "import numpy, scipy.sparse, pandas": ["-c", "import numpy, scipy.sparse, pandas"],
    "import spatial_liu": ["-c", "import spatial_liu"],
    "spatial-liu --help": ["-m", "spatial_liu", "--help"],
}

if __name__ == "__main__":
    runs = [
        partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
        for words in COMMANDS.values()
    ]
    times = np.median([[seconds(run, 1) for run in runs] for _ in range(11)], axis=0)
    show(
        [
            {"command": k, "s": t, "ratio": t / times[0]}
            for k, t in zip(COMMANDS, times, strict=True)
        ]
    )
