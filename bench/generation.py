"""What the workloads that generate tokens share."""

import sys

import torch
from harness import BenchError

MARGIN = 0.25  # in standard deviations of the logits, of which a token taken at random is about 4 below the likeliest


def exact_matrix(rows: int, columns: int) -> torch.Tensor:
    """Each 32 weights are a power of two times whole numbers that reach from -8 to 7, so that the 4-bit
    formats hold them exactly, and the 8-bit ones to half a step."""
    codes = torch.randint(-7, 8, (rows * columns // 32, 32), dtype=torch.int8)
    codes[:, 0], codes[:, 1] = -8, 7
    signs = torch.randint(2, (len(codes) // 2, 1), dtype=torch.int8) * 2 - 1
    return (codes.view(-1, 64) * signs).view(rows, columns).half() / 256


def check_tokens(title: str, tokens: torch.Tensor, logits: torch.Tensor, peer: str) -> None:
    """The two sides round differently, so a near tie may fall either way, and all after it would then differ."""
    gaps = (logits.amax(1) - logits[torch.arange(len(tokens)), tokens]) / logits.std(1)
    if not gaps.max() <= MARGIN:
        at = int(gaps.argmax())
        raise BenchError(f"{title}: token {at + 1} is {gaps[at]:.2f} deviations below {peer}'s likeliest")
    same = f"{int((gaps == 0).sum())} of {len(tokens)} tokens ({len(tokens.unique())} distinct)"
    print(f"{title}: {same} are {peer}'s likeliest, and all within {gaps.max():.2f} deviations", file=sys.stderr)
