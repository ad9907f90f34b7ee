import subprocess
import sys

import numpy as np

import latticework as lw

SCRIPT = """
import os
import numpy as np
from latticework import nn

rng = np.random.default_rng(0)
y = [rng.integers(3, size=rng.integers(1, 6)).tolist() for _ in range(90)]
X = [np.eye(3)[labels] for labels in y]
model = nn.NeuralTagger("mlp", hidden_size=8, max_passes=8, learning_rate=0.05).fit(X, y)
model.save("model.lw")
weights = [p.detach().numpy().ravel() for p in model._fitted.parameters()]
np.save(f"weights{os.environ['RANK']}.npy", np.concatenate(weights))
"""


def test_two_processes_train_one_model(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run(
        [*launch, *loopback, "train.py"], cwd=tmp_path, capture_output=True, timeout=300
    )
    assert done.returncode == 0, done.stderr.decode()
    first, second = (np.load(tmp_path / f"weights{rank}.npy") for rank in (0, 1))
    assert np.array_equal(first, second)
    assert lw.load(tmp_path / "model.lw").predict([np.eye(3)]) == [[0, 1, 2]]
