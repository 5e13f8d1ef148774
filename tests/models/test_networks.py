import huggingface_hub
import pytest
import timm
import torch
from safetensors.torch import save_file
from samples import TINY

from gunspot.base.errors import GunspotError, UsageError
from gunspot.models.backbones import build_backbone, check_backbone_name, network_defaults
from gunspot.models.head import Heads, layer_sizes
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.train.trial import Trial


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("name", "total"), [("alexnet", 200_114_946), ("alexnet_classic", 58_295_042)]
)
def test_alexnet_has_the_papers_size(name, total):
    trial = Trial(backbone=name, **network_defaults(name))
    network = Network(trial.part(NetworkSpec))
    statistics = sum(v.numel() for key, v in network.stages.named_buffers() if "running" in key)
    dense = sum((inputs + 1) * outputs for inputs, outputs in layer_sizes(network.features, trial))
    assert statistics == 2752
    assert count(network.stages) + dense + statistics == total


def test_inception_and_its_head_have_the_papers_size():
    spec = NetworkSpec(backbone="inception_v3.tv_in1k", pretrained=False, keep_top=True)
    backbone = build_backbone(spec)
    assert (count(backbone.module), backbone.size) == (23_834_568, 299)
    assert not backbone.module.fc.weight.requires_grad
    assert count(Heads(2048, HeadShape(), [0], seed=0)) == 2_100_226


def test_heads_start_as_in_keras():
    heads = Heads(200, HeadShape(width=100), [0, 0], seed=0)
    assert heads.weights[0].abs().max().item() == pytest.approx((6 / 300) ** 0.5, rel=1e-3)
    assert not heads.biases[0].any()


@pytest.mark.parametrize(
    ("backbone", "size", "unfrozen"),
    [
        ("inception_v3", 107, 1),
        ("inception_v3", 107, "Mixed_7c"),
        ("test_resnet", 64, 2),
        ("test_convnext", 64, 1),
        ("test_efficientnet", 64, 1),
        ("vit_tiny_patch16_224", 32, 2),
        ("alexnet_scaled", None, 2),
        ("alexnet_scaled", None, 5),
    ],
)
def test_a_cut_network_computes_what_the_whole_one_does(backbone, size, unfrozen):
    spec = NetworkSpec(backbone=backbone, size=size, pretrained=False)
    whole, divided = Network(spec), Network(spec.model_copy(update={"unfrozen": unfrozen}))
    side = whole.preprocessing.size
    pixels = torch.randint(256, (2, side, side, 3), dtype=torch.uint8)
    trunk = divided.trunk or torch.nn.Identity()
    with torch.no_grad():
        torch.testing.assert_close(divided.stages(trunk(pixels)), whole.trunk(pixels))
    assert count(trunk) + count(divided.stages) == count(whole.trunk)
    assert count(divided.stages) > 0


def test_mistakes_are_named():
    with pytest.raises(UsageError, match=r"did you mean 'resnet18\.a1_in1k'"):
        check_backbone_name("resnet18.a1_in1kk")
    for change, message in (({"unfrozen": 40}, "stages"), ({"unfrozen": "nowhere"}, "nowhere")):
        with pytest.raises(UsageError, match=message):
            Network(NetworkSpec(**TINY | change))
    with pytest.raises(UsageError, match="over the limit"):
        Heads(2048, HeadShape(layers=16, width=16384), [0], seed=0)
    with pytest.raises(UsageError, match="cannot take 20 pixels"):
        _ = Network(NetworkSpec(backbone="alexnet", size=20)).features


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*arguments):
        raise ConnectionError("No route.")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(GunspotError, match=r"resnet18.*No route.*check the network"):
        Network(NetworkSpec(backbone="resnet18"))


def test_weights_that_were_first_published_in_another_format_load(tmp_path, monkeypatch):
    name = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
    stored = timm.create_model(name).state_dict()
    save_file(stored, tmp_path / "model.safetensors")
    monkeypatch.setattr(
        huggingface_hub, "try_to_load_from_cache", lambda _, file: str(tmp_path / file)
    )
    module = build_backbone(NetworkSpec(backbone=name)).module
    assert torch.equal(module.cls_token, stored["cls_token"])
