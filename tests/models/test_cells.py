import pytest
import samples  # noqa: F401  It registers the network "small".
import torch

from gunspot import UsageError
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec

PIXELS = torch.randint(256, (3, 64, 64, 3), generator=torch.Generator().manual_seed(0)).byte()


@pytest.mark.parametrize(
    "change",
    [
        {"backbone": "small"},
        {"backbone": "small", "unfrozen": 1},
        {"backbone": "small", "unfrozen": "all"},
        {"backbone": "test_efficientnet"},
        {"backbone": "mobilenetv3_small_050"},
        {"backbone": "mobilenetv3_small_050", "unfrozen": 1},
        {"backbone": "test_convnext"},
        {"backbone": "test_vit"},
        {"backbone": "test_resnet", "keep_top": True},
    ],
    ids=str,
)
def test_the_first_row_is_what_the_network_gives_without_cells(change):
    spec = NetworkSpec(pretrained=False, size=64, **change)

    def features(network):
        tail = network.tail(HeadShape(layers=0), [0], 0).eval()
        return tail.features(PIXELS if network.trunk is None else network.trunk(PIXELS))

    rows = features(Network(spec, mapped=True))
    assert rows.dim() == 3
    torch.testing.assert_close(rows[:, 0], features(Network(spec)))


def test_a_network_without_a_map_says_so():
    spec = NetworkSpec(backbone="alexnet_scaled", pretrained=False)
    assert not Network(spec, mapped=True).has_cells
    with pytest.raises(UsageError, match="no global pooling"):
        Network(spec.model_copy(update={"pooling": "peak"}))
