import io

import numpy as np
import pytest
from PIL import Image

from navarena_gym.core.errors import SettingError
from navarena_gym.storage.png import encode_png


@pytest.mark.parametrize(
    ("shape", "dtype"), [((7, 5, 3), np.uint8), ((1, 9, 4), np.uint8), ((6, 1), np.uint8), ((30, 41), np.uint16)]
)
def test_pillow_reads_the_same_pixels(shape, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)[:, ::-1]
    content = encode_png(pixels)
    Image.open(io.BytesIO(content)).verify()
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(content))), pixels)


def test_floats_are_refused():
    with pytest.raises(SettingError, match="float32"):
        encode_png(np.zeros((2, 2), np.float32))
