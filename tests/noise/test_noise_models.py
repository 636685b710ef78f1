"""The noise models' distributions, against the formulas that define them."""

import dataclasses
import json
import math

import numpy as np
import pytest
from scipy import stats

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, InvalidActionError, SettingError
from navarena_gym.simulators.noise import GaussianRgbNoise, PyRobotMotionNoise, RedwoodDepthNoise

STEPS_AT_ONE_METRE = 35.13 * 8


def rng(seed=0):
    return np.random.default_rng(seed)


def wall(metres, shape=(360, 640)):
    return np.full(shape, metres, np.float32)


def quantised(metres):
    return STEPS_AT_ONE_METRE / np.rint(STEPS_AT_ONE_METRE / metres)


def saved(tmp_path, table):
    np.save(tmp_path / "table.npy", np.asarray(table, np.float32).reshape(80, -1))
    return tmp_path / "table.npy"


@pytest.mark.parametrize("level", [0, 30, 128, 255])
@pytest.mark.parametrize("model", [GaussianRgbNoise(), GaussianRgbNoise(0.1), GaussianRgbNoise(0.05, -1, 0.3)])
def test_a_colour_is_normal_clipped_and_rounded_down(model, level):
    picture = np.full((360, 640, 3), level, np.uint8)
    noisy = model.apply(picture, rng())
    normal = stats.norm(level + 255 * model.intensity * model.mean, 255 * model.intensity * model.sigma)
    at_most = np.bincount(noisy.ravel(), minlength=256).cumsum() / noisy.size
    assert np.abs(at_most[:255] - normal.cdf(np.arange(1, 256))).max() < 0.003
    assert noisy.dtype == np.uint8 and noisy.shape == picture.shape and (picture == level).all()


def test_channels_and_neighbours_get_independent_noise():
    noisy = GaussianRgbNoise(0.1).apply(np.full((301, 333, 3), 128, np.uint8), rng())
    series = [noisy[1:, 1:, 0], noisy[1:, 1:, 1], noisy[1:, 1:, 2], noisy[:-1, 1:, 0], noisy[1:, :-1, 0]]
    assert np.abs(np.corrcoef([values.ravel() for values in series]) - np.eye(5)).max() < 0.015


def test_no_intensity_changes_no_colour():
    picture = np.arange(256, dtype=np.uint8).reshape(8, 8, 4)
    assert np.array_equal(GaussianRgbNoise(0).apply(picture, rng()), picture)


@pytest.mark.parametrize(("metres", "multiplier"), [(0.5, 1), (3.0, 1), (9.5, 1), (3.0, 5)])
def test_disparity_is_normal_and_rounded_to_eighths(metres, multiplier):
    steps = STEPS_AT_ONE_METRE / RedwoodDepthNoise(multiplier).apply(wall(metres), rng())
    assert np.abs(steps - np.rint(steps)).max() < 1e-3
    values, counts = np.unique(np.rint(steps), return_counts=True)
    normal = stats.norm(STEPS_AT_ONE_METRE / metres, 8 * multiplier / 36)
    assert np.abs(counts.cumsum() / steps.size - normal.cdf(values + 0.5)).max() < 0.004


@pytest.mark.parametrize("multiplier", [1, 3])
@pytest.mark.parametrize("transposed", [False, True])
def test_pixels_jitter_across_an_edge(multiplier, transposed):
    picture = wall(1.0, (40_000, 16))
    picture[:, 8:] = 4.0
    noisy = RedwoodDepthNoise(multiplier).apply(picture.T if transposed else picture, rng())
    far_share = ((noisy.T if transposed else noisy) > 2).mean(axis=0)
    assert far_share == pytest.approx(stats.norm(np.arange(16), 0.25 * multiplier).sf(7.5), abs=0.008)


def test_depth_has_half_the_resolution():
    picture = rng().uniform(1, 9, (5, 7, 1)).astype(np.float32)
    noisy = RedwoodDepthNoise(0).apply(picture, rng())
    assert noisy.dtype == np.float32
    assert noisy == pytest.approx(quantised(picture[[0, 0, 2, 2, 4]][:, [0, 0, 2, 2, 4, 4, 6]]), rel=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metres", [0, 10, 50, np.inf, np.nan, -1])
def test_depth_out_of_range_reads_zero(metres, tmp_path):
    for table in (None, saved(tmp_path, np.ones((80, 80, 5))), saved(tmp_path, np.zeros((80, 80, 5)))):
        assert not RedwoodDepthNoise(table=table).apply(wall(metres, (6, 8)), rng()).any()


@pytest.mark.parametrize("metres", [0.4, 1.0, 2.5, 5.0, 8.2, 9.7])
def test_the_table_is_interpolated_between_its_five_depths(metres, tmp_path):
    ratios = [0.9, 1.1, 0.8, 1.2, 1.05]
    model = RedwoodDepthNoise(0, saved(tmp_path, np.tile(ratios, (80, 80, 1))))
    expected = quantised(metres / np.interp(metres, [1, 3, 5, 7, 9], ratios))
    assert model.apply(wall(metres, (6, 8)), rng()) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("shape", "legacy", "rows", "columns"),
    [
        ((480, 640), False, range(60, 66), range(160, 168)),
        ((240, 320), False, range(30, 33), range(80, 84)),
        ((480, 640), True, range(60, 66), range(200, 208)),
    ],
)
def test_an_empty_cell_blanks_its_pixels(shape, legacy, rows, columns, tmp_path):
    table = np.ones((80, 80, 5))
    table[10, 20] = 0
    blank = RedwoodDepthNoise(0, saved(tmp_path, table), legacy).apply(wall(2.0, shape), rng()) == 0
    assert np.flatnonzero(blank.any(axis=1)).tolist() == list(rows)
    assert np.flatnonzero(blank.any(axis=0)).tolist() == list(columns)


def test_a_wrong_table_is_refused_by_name(tmp_path):
    with pytest.raises(DataNotFoundError, match=r"nowhere\.npy.*redwood-depth-dist-model\.npy"):
        RedwoodDepthNoise(table=tmp_path / "nowhere.npy")
    with pytest.raises(FileFormatError, match=r"shape \(80, 2\)"):
        RedwoodDepthNoise(table=saved(tmp_path, np.ones(160)))
    whole = saved(tmp_path, np.ones(32_000)).read_bytes()
    for number, content in enumerate([b"", b"1.0 1.0\n", whole[:50], whole[:5000]]):
        (path := tmp_path / f"{number}.npy").write_bytes(content)
        with pytest.raises(FileFormatError, match=r"not a whole \.npy file"):
            RedwoodDepthNoise(table=path)


def truncated(mean, variance, least=-math.inf):
    sigma = math.sqrt(variance)
    return stats.truncnorm(max(-3, (least - mean) / sigma), 3, mean, sigma)


def motions(model, forward, turn):
    generator = rng()
    return np.array([model.apply(forward, turn, generator) for _ in range(5000)]).T


def assert_drawn_from(values, distribution):
    low, high = distribution.support()
    assert low <= values.min() and values.max() <= high
    assert stats.kstest(values, distribution.cdf).pvalue > 0.001


@pytest.mark.parametrize("metres", [0.25, -0.25, 0.05])
def test_a_step_overshoots_drifts_right_and_turns_left(metres):
    forward, left, turn = motions(PyRobotMotionNoise(controller="Proportional", multiplier=0.5), metres, 0)
    scale = math.copysign(0.5, metres)
    assert_drawn_from((forward - metres) / scale, truncated(0.017, 0.007, -0.95 * abs(metres)))
    assert_drawn_from(-left / scale, truncated(0.042, 0.023))
    assert_drawn_from(turn / 0.5, truncated(0.031, 0.026))


@pytest.mark.parametrize("degrees", [30, -30, 5])
def test_a_turn_overshoots_and_translates_alike_in_both_directions(degrees):
    radians = math.radians(degrees)
    forward, left, turn = motions(PyRobotMotionNoise(), 0, radians)
    assert_drawn_from(forward, truncated(0.003, 0.002))
    assert_drawn_from(-left, truncated(0.003, 0.003))
    assert_drawn_from((turn - radians) * np.sign(degrees), truncated(0.023, 0.012, -0.95 * abs(radians)))


def test_motions_without_spread():
    assert PyRobotMotionNoise(controller="Movebase").apply(0, 0.5, rng()).forward == 0.002
    assert PyRobotMotionNoise(multiplier=0).apply(0.25, 0, rng()) == (0.25, 0, 0)
    assert PyRobotMotionNoise().apply(0, 0, rng()) == (0, 0, 0)


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        (GaussianRgbNoise(np.float32(0.5)), [np.full((9, 9, 3), 99, np.uint8)]),
        (RedwoodDepthNoise(np.int64(2)), [wall(3.0, (9, 9))]),
        (PyRobotMotionNoise("LoCoBot-Lite"), [0.25, 0]),
    ],
)
def test_a_model_is_plain_data_and_the_generator_decides_the_noise(model, arguments):
    copy = type(model)(**json.loads(json.dumps(dataclasses.asdict(model))))
    assert copy == model and hash(copy) == hash(model)
    assert np.array_equal(model.apply(*arguments, rng(1)), copy.apply(*arguments, rng(1)))
    assert not np.array_equal(model.apply(*arguments, rng(1)), model.apply(*arguments, rng(2)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GaussianRgbNoise(intensity=-1), "intensity must be a finite number of at least 0"),
        (lambda: GaussianRgbNoise(mean=math.nan), "mean must be a finite number, not nan"),
        (lambda: GaussianRgbNoise(sigma="1"), "sigma"),
        (lambda: GaussianRgbNoise().apply(np.zeros((2, 2, 3)), rng()), "uint8, not float64"),
        (lambda: RedwoodDepthNoise(multiplier=True), "multiplier"),
        (lambda: RedwoodDepthNoise(table=3), "path of a file"),
        (lambda: RedwoodDepthNoise(legacy_layout="no"), "True or False"),
        (lambda: RedwoodDepthNoise().apply(wall(1, (2, 4, 4)), rng()), r"shape \(2, 4, 4\)"),
        (lambda: PyRobotMotionNoise(robot="locobot"), "Did you mean 'LoCoBot'"),
        (lambda: PyRobotMotionNoise(controller="PID"), "ILQR, Proportional, Movebase"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(SettingError, match=message):
        make()


def test_an_action_cannot_both_step_and_turn():
    with pytest.raises(InvalidActionError, match="has both"):
        PyRobotMotionNoise().apply(0.25, 0.1, rng())


def test_the_noise_does_not_depend_on_the_threads(use_threads):
    rgb, metres = np.full((361, 640, 3), 90, np.uint8), np.linspace(0, 11, 361 * 640, dtype=np.float32).reshape(361, -1)
    results = []
    for count in (1, 3):
        use_threads(count)
        rng = np.random.default_rng(0)
        results.append([GaussianRgbNoise().apply(rgb, rng), RedwoodDepthNoise().apply(metres, rng)])
    assert all(map(np.array_equal, *results))
