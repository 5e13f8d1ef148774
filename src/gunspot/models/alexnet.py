"""The convolutions of the paper's AlexNet. Its dense layers are an ordinary head."""

from collections import OrderedDict

from torch import nn

_WIDTHS = (96, 256, 384, 384, 256)


def alexnet(
    *, classic: bool = False, narrowing: int = 1, batch_norm_first: bool = False
) -> nn.Module:
    """Five convolutions, flattened, with the initial weights and batch norm of Keras.

    The paper gives only a parameter count. It is met by an 11 x 11 second kernel and no last
    pool, where the `classic` layout has 5 x 5 and a pool. `narrowing` divides every width.
    """
    kernels = (11, 5 if classic else 11, 3, 3, 3)
    pooled = (True, True, False, False, classic)
    stages: OrderedDict[str, nn.Module] = OrderedDict()
    channels = 3
    for index, (width, kernel, pool) in enumerate(zip(_WIDTHS, kernels, pooled, strict=True)):
        stride, padding = (4, 0) if index == 0 else (1, kernel // 2)
        conv = nn.Conv2d(channels, width // narrowing, kernel, stride, padding)
        channels = conv.out_channels
        nn.init.xavier_uniform_(conv.weight)
        nn.init.zeros_(conv.get_parameter("bias"))
        norm = nn.BatchNorm2d(channels, eps=1e-3, momentum=0.01)
        relu = nn.ReLU(inplace=True)
        stage = nn.Sequential(conv, *((norm, relu) if batch_norm_first else (relu, norm)))
        stages[f"conv{index + 1}"] = stage.append(nn.MaxPool2d(3, 2)) if pool else stage
    stages["flatten"] = nn.Flatten()
    return nn.Sequential(stages)
