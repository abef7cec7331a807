import numpy as np
import pytest

from oxitriage_signal.arrays import rfft


@pytest.mark.parametrize("length", [400, 512])
def test_the_quick_transform_is_numpys_own_in_32_bits_however_many_rows_come_at_once(length):
    rows = np.random.default_rng(0).normal(size=(9, length)).astype(np.float32)
    together = rfft(rows, 512)
    assert together.dtype == np.complex64
    np.testing.assert_allclose(together, np.fft.rfft(rows.astype(float), 512), atol=1e-4)
    np.testing.assert_array_equal(together, [rfft(row, 512) for row in rows])
