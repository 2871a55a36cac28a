"""Times factor_analyzer, which needs an environment of its own. Called by run.py."""

import json
import sys
from pathlib import Path

import numpy as np
from factor_analyzer import FactorAnalyzer
from timing import milliseconds

folder, k = Path(sys.argv[1]), int(sys.argv[3])
numbers = np.fromfile(folder / "input.bin")
rows = numbers[2:].reshape(numbers[:2].astype(int), order="F")
ms, _ = milliseconds(lambda: FactorAnalyzer(k, rotation="oblimin").fit(rows))
unrotated = FactorAnalyzer(k, rotation=None).fit(rows).loadings_
result = {"installed": True, "ms": ms, "answer": unrotated.tolist()}
(folder / "peers.json").write_text(json.dumps({"factor_analyzer": result}))
