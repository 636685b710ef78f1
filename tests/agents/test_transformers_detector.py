"""The models are tiny and made here, with heads that are set to give a known answer."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from navarena_agents.depth import DepthCamera
from navarena_agents.scripted.frames import Frame
from navarena_agents.scripted.transformers_detector import TransformersDetector
from navarena_gym.benchmark import AgentConfig
from navarena_gym.core.errors import SettingError
from navarena_gym.tasks.objectnav import OFFICIAL

transformers = pytest.importorskip("transformers")

TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
LABELS = {0: "potted plant", 1: "couch"}
THING = np.s_[16:32, 24:40]


def frame_with_a_thing():
    """It is 2 m away in the middle of the picture, before a wall at 4 m."""
    depth = np.full((48, 64, 1), 3.5 / 4.5, np.float32)
    depth[THING] = 1.5 / 4.5
    observation = {"rgb": np.zeros((96, 128, 3), np.uint8), "depth": depth, "gps": np.zeros(2), "compass": np.zeros(1)}
    return Frame.of(observation, DepthCamera.of(OFFICIAL), 0.0)


def answer(layer, values):
    layer.weight.data.zero_()
    layer.bias.data = torch.tensor(values)


def detect(folder, category):
    detector = TransformersDetector(AgentConfig(), str(folder))
    detector.prepare(
        SimpleNamespace(protocol=OFFICIAL.override({"rgb_size": (96, 128)}), dataset=SimpleNamespace(categories=None))
    )
    detector.reset(SimpleNamespace(object_category=category))
    return detector, detector.detect(frame_with_a_thing())


def save(folder, model, processor, **settings):
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_processor_type": processor, **settings}))


def test_a_box_gives_the_object_without_its_background_under_any_of_its_names(tmp_path):
    config = transformers.YolosConfig(**TINY, image_size=[32, 32], num_detection_tokens=1, id2label=LABELS)
    model = transformers.YolosForObjectDetection(config)
    answer(model.class_labels_classifier.layers[-1], [0.0, 9.0, 0.0])
    answer(model.bbox_predictor.layers[-1], [0.0, 0.0, -0.5, -0.2])
    save(tmp_path, model, "YolosImageProcessor")

    detector, found = detect(tmp_path, "sofa")
    assert found[THING].all() and found.sum() == found[THING].size
    assert [detector.knows(name) for name in ("plant", "sofa", "toilet")] == [True, True, False]
    assert not detect(tmp_path, "plant")[1].any()


def test_a_segmentation_model_gives_its_mask(tmp_path):
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    model = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(**sizes, id2label=LABELS))
    answer(model.decode_head.classifier, [9.0, 0.0])
    save(tmp_path, model, "SegformerImageProcessor", size={"height": 64, "width": 64})
    assert detect(tmp_path, "plant")[1].all() and not detect(tmp_path, "sofa")[1].any()


def test_an_open_vocabulary_model_is_asked_for_any_words(tmp_path):
    text = TINY | {"vocab_size": 4, "bos_token_id": 2, "eos_token_id": 3, "max_position_embeddings": 64}
    config = transformers.OwlViTConfig(
        text_config=text, vision_config=TINY | {"image_size": 32, "patch_size": 32}, projection_dim=8
    )
    model = transformers.OwlViTForObjectDetection(config)
    answer(model.class_head.logit_shift, [9.0])
    answer(model.class_head.logit_scale, [1.0])
    answer(model.box_head.dense2, (torch.tensor([0.0, 0.0, -0.5, -0.2]) - model.box_bias[0]).tolist())
    save(tmp_path, model, "OwlViTImageProcessor", size={"height": 32, "width": 32})
    vocabulary = {"!": 0, "a</w>": 1, "<|startoftext|>": 2, "<|endoftext|>": 3}
    (tmp_path / "vocab.json").write_text(json.dumps(vocabulary))
    (tmp_path / "merges.txt").write_text("#version: 0.2\n")

    detector, found = detect(tmp_path, "rocking horse")
    assert detector.knows("rocking horse") and found[THING].all() and found.sum() == found[THING].size


def test_a_model_of_another_kind_is_refused(tmp_path):
    transformers.ViTModel(transformers.ViTConfig(**TINY, image_size=16)).save_pretrained(tmp_path)
    with pytest.raises(SettingError, match="ViTModel, which neither detects nor segments"):
        TransformersDetector(AgentConfig(), str(tmp_path))
