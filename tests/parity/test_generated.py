"""A short run of the campaign in `benchmarks/differential`."""

import pytest

from benchmarks.differential.compare import compare_on_tree

SMALL_TREES = [(seed, 45, 0) for seed in range(16)]
CROWDED_TREE = (100, 18, 1600)


@pytest.mark.parametrize(("seed", "cases", "crowd"), [*SMALL_TREES, CROWDED_TREE])
def test_generated_commands_agree_with_ripgrep(ripgrep, tmp_path, seed, cases, crowd):
    results = compare_on_tree(ripgrep, tmp_path, seed, cases, crowd)
    differences = [str(difference) for case in results for difference in case.differences]
    assert not differences, "\n".join(differences)
