import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import PIL.Image
import pytest

from dshape.descriptors.embedding import Embedding
from dshape.errors import InputError
from tests.photographs import distances_of, features_of, photograph, picture

IMAGES = [photograph(0), photograph(1, 200, 50), photograph(2, 3, 300)[..., 0]]
LAYERS = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
VISION = LAYERS | {"image_size": 32, "patch_size": 8}


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers", reason="the embedding extra is not installed")


def saved(folder, transformers, kind="classifier"):
    """A tiny model with random weights, and its preprocessor."""
    t = transformers
    model = {
        "classifier": lambda: t.ViTForImageClassification(t.ViTConfig(**VISION)),
        "convolutional": lambda: t.ResNetModel(t.ResNetConfig(hidden_sizes=[16], depths=[1])),
        "two towers": lambda: t.CLIPModel(
            t.CLIPConfig(text_config=LAYERS, vision_config=VISION, projection_dim=16)
        ),
    }[kind]()
    model.save_pretrained(folder)
    processor = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return model


def refusal(folder):
    with pytest.raises(InputError) as raised:
        Embedding(model=str(folder)).describe(picture(IMAGES[0]))
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_without_the_extra_one_line_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[embedding]"' in refusal(tmp_path)


@pytest.mark.servers
@pytest.mark.parametrize("kind", ["classifier", "convolutional", "two towers"])
def test_a_vector_depends_on_neither_its_batch_nor_the_loading(kind, tmp_path, transformers, capfd):
    saved(tmp_path / "one", transformers, kind)
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    capfd.readouterr()
    together = features_of(Embedding(model=str(tmp_path / "one")), IMAGES)["vector"]
    again = Embedding(model=str(tmp_path / "two"))
    apart = [features_of(again, [image])["vector"][0] for image in IMAGES]
    assert (together.dtype, together.shape) == (np.float32, (3, 16))
    assert np.array_equal(together, apart)
    assert not np.array_equal(together[0], together[1])
    assert capfd.readouterr() == ("", "")


@pytest.mark.servers
def test_threads_share_one_loading(tmp_path, transformers, monkeypatch):
    saved(tmp_path, transformers)
    load = Mock(wraps=transformers.AutoModel.from_pretrained)
    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", load)
    with ThreadPoolExecutor(4) as pool:
        views = [Embedding(model=str(tmp_path)) for _ in range(8)]
        vectors = list(pool.map(lambda view: features_of(view, IMAGES)["vector"], views))
    assert load.call_count == 1
    assert all(np.array_equal(vectors[0], other) for other in vectors)


@pytest.mark.servers
def test_pickled_weights_are_refused(tmp_path, transformers):
    model = saved(tmp_path, transformers)
    (tmp_path / "model.safetensors").unlink()
    pytest.importorskip("torch").save(model.state_dict(), tmp_path / "pytorch_model.bin")
    assert "safetensors" in refusal(tmp_path)


@pytest.mark.servers
def test_a_models_own_code_is_not_run(tmp_path, transformers):
    saved(tmp_path, transformers)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    assert "custom code" in refusal(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.servers
def test_missing_weights_are_not_made_up(tmp_path, transformers):
    config = saved(tmp_path, transformers).config
    config.num_hidden_layers = 2
    config.save_pretrained(tmp_path)
    assert "lacks the weights" in refusal(tmp_path)


@pytest.mark.servers
def test_truncated_weights_are_refused(tmp_path, transformers):
    saved(tmp_path, transformers)
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert "cannot load" in refusal(tmp_path)


@pytest.mark.servers
def test_a_text_model_is_refused(tmp_path, transformers):
    transformers.BertModel(transformers.BertConfig(**LAYERS)).save_pretrained(tmp_path)
    assert "vision model" in refusal(tmp_path)


@pytest.mark.servers
@pytest.mark.usefixtures("transformers")
def test_the_default_model_knows_buses_from_flowers_and_horses(data):
    numbers = [hundreds + unit for unit in range(3) for hundreds in (300, 600, 700)]
    images = [PIL.Image.open(data / "wang" / f"{number}.jpg") for number in numbers]
    nearest = distances_of(Embedding(), images).argsort(axis=1)[:, :3]
    assert (nearest % 3 == np.arange(9)[:, None] % 3).all()
