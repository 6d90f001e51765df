import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rumorray.training.sparse import SparseRows


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([0, 0.3, 1]), st.sampled_from([np.int32, np.int64]))
def test_rows_and_transposes_equal_scipys(rows, columns, density, index_type):
    matrix = sparse.random_array((rows, columns), density=density, format="csr", dtype=np.float32, rng=0)
    matrix.indices, matrix.indptr = matrix.indices.astype(index_type), matrix.indptr.astype(index_type)
    ours, chosen = SparseRows.of(matrix), np.array([rows - 1, 0, 0])
    np.testing.assert_array_equal(ours.take(chosen).times(torch.eye(columns)), matrix[chosen].toarray())
    np.testing.assert_array_equal(ours.transposed(columns).times(torch.eye(rows)), matrix.T.toarray())
