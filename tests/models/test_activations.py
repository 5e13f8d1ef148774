import shutil

import numpy as np
import pytest
import torch
from samples import TINY, picture, write_class

from gunspot.base.errors import GunspotError
from gunspot.dataset.scan import scan
from gunspot.metrics.calibration import Blend
from gunspot.models import trunk
from gunspot.models.activations import activations, count_uncached
from gunspot.models.classifier import Member, Screen
from gunspot.models.export import export_model
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.runtime.card import ModelCard

SMALL = NetworkSpec(backbone="small")


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setenv("GUNSPOT_CACHE", str(tmp_path / "cache"))
    write_class(tmp_path, True, 6)
    return scan(sorted(tmp_path.glob("*.png")))


def pixels_of(network, photos):
    return torch.tensor(np.stack([network.preprocessing.pixels(photo.path) for photo in photos]))


@pytest.mark.parametrize("spec", [NetworkSpec(**TINY), NetworkSpec(backbone="small", unfrozen=1)])
def test_the_engine_gives_what_pytorch_gives(photos, spec):
    network = Network(spec)
    pixels = pixels_of(network, photos)
    with torch.no_grad():
        for mirrored, view in ((False, pixels), (True, pixels.flip(2))):
            found = activations(network, photos, mirrored=mirrored)
            np.testing.assert_allclose(found, network.trunk(view), rtol=2e-3, atol=1e-5)


def test_the_path_for_gpus_gives_the_same(photos):
    network = Network(SMALL)
    as_module = trunk.Trunk("module", network.preprocessing, network.trunk)
    found = trunk.run_trunk(as_module, [photo.path.read_bytes() for photo in photos], False)
    np.testing.assert_allclose(found, activations(network, photos), rtol=1e-2, atol=1e-2)


def test_a_second_pass_runs_no_trunk_even_under_new_names(photos, monkeypatch):
    first = activations(SMALL, photos)
    renamed = scan([shutil.copy(photo.path, photo.path.with_suffix(".new")) for photo in photos])
    monkeypatch.delattr(trunk.Trunk, "of")
    assert np.array_equal(activations(SMALL, [*renamed[::-1], photos[0]]), [*first[::-1], first[0]])


def test_the_key_covers_weights_and_preprocessing(photos):
    activations(SMALL, photos)
    others = [Network(SMALL, seed=1)] + [
        Network(SMALL.model_copy(update=change))
        for change in ({"size": 32}, {"resample": "nearest"})
    ]
    assert [count_uncached(network, photos) for network in [Network(SMALL), *others]] == [
        0,
        6,
        6,
        6,
    ]


def test_a_photo_changed_midway_cannot_poison_the_cache(photos):
    picture(False, 0).save(photos[0].path)
    with pytest.raises(GunspotError, match=r"000\.png was changed"):
        activations(SMALL, photos)


def test_a_model_that_disagrees_is_not_written(photos, tmp_path):
    network = Network(SMALL)
    classifier = Screen(Member(network, network.tail(HeadShape(), [0], 0)), Blend((1.0,)))
    card = ModelCard(("gun",), ("other",), 0.5, network.preprocessing, "small")
    scores = classifier(pixels_of(network, photos))[0][:, 1].detach().numpy()
    model, paths = tmp_path / "model.onnx", [photo.path for photo in photos]
    with pytest.raises(GunspotError, match="was not written"):
        export_model(classifier, None, card, model, paths, scores + 0.1)
    assert not model.exists()
    assert export_model(classifier, None, card, model, paths, scores)[1] < 1e-5
