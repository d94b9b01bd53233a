"""Four ranks under torchrun agree on every step's bucket. Each rank runs this file."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import jitney

# Each rank's (tokens, is_decode), and the bucket that all must take.
STEPS = [
    ([(3, True), (17, True), (1, True), (2, True)], 32),
    ([(0, False), (5, True), (0, True), (0, False)], 8),
    ([(4, True), (4, True), (4, False), (4, True)], None),
    ([(4, True), (33, True), (4, True), (4, True)], None),
]


def run_rank(folder):
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank = dist.get_rank()
    runner = jitney.DecodeGraphRunner(None, None, 128, dp_size=4, dp_rank=rank)
    steps = []
    for votes, _ in STEPS:
        tokens, is_decode = votes[rank]
        counts, flags = jitney.gather_dp_counts(tokens, is_decode=is_decode)
        steps.append([counts, flags, runner.choose_bucket(tokens, counts, flags)])
    pair, _ = dist.new_subgroups(2)
    pair_counts, _ = jitney.gather_dp_counts(10 + rank, is_decode=True, group=pair)
    assert jitney.gather_votes((rank, 7, 1)) == [[other, 7, 1] for other in range(4)]
    Path(folder, f"{rank}.json").write_text(json.dumps([steps, pair_counts]))
    dist.destroy_process_group()


def test_four_ranks_agree(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=4"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, *loopback, __file__, tmp_path], check=True, timeout=240)

    expected = [[*map(list, zip(*votes, strict=True)), bucket] for votes, bucket in STEPS]
    for rank in range(4):
        steps, pair_counts = json.loads((tmp_path / f"{rank}.json").read_text())
        assert steps == expected
        assert pair_counts == ([10, 11] if rank < 2 else [12, 13])


if __name__ == "__main__":
    run_rank(sys.argv[1])
