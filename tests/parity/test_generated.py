"""A short run of the campaign in `benchmarks/differential`."""

import pytest

from benchmarks.differential.compare import compare_on_tree


@pytest.mark.parametrize("seed", range(20))
def test_generated_commands_agree_with_ripgrep(ripgrep, tmp_path, seed):
    differences = [str(each) for case in compare_on_tree(ripgrep, tmp_path, seed, cases=45) for each in case]
    assert not differences, "\n".join(differences)
