import pytest
import torch
from torch import nn

from gunspot.train.depthwise import quick_depthwise


def gradients(network, values):
    values = values.clone().requires_grad_()
    outputs = network(values)
    weights = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(1))
    return outputs, *torch.autograd.grad((outputs * weights).sum(), [values, *network.parameters()])


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    ("kernel", "stride", "padding", "size", "bias"),
    [
        (5, 1, 2, (4, 4), False),
        (5, 2, 2, (8, 8), False),
        (7, 1, 3, (7, 7), True),
        (7, 1, 3, (1, 2), True),
        ((5, 7), (2, 1), (0, 3), (7, 5), True),
    ],
)
def test_the_gradients_are_pytorchs(kernel, stride, padding, size, bias, layout):
    torch.manual_seed(0)
    conv = nn.Conv2d(11, 11, kernel, stride, padding, groups=11, bias=bias).to(memory_format=layout)
    values = torch.randn(3, 11, *size).contiguous(memory_format=layout)
    expected = gradients(conv, values)
    with quick_depthwise(conv):
        found = gradients(conv, values)
    assert type(found[0].grad_fn) is not type(expected[0].grad_fn)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_other_convolutions_and_later_calls_are_left_alone():
    others = [{"groups": 2}, {"dilation": 2}, {"padding": "same"}, {"padding_mode": "reflect"}]
    convs = nn.ModuleList(nn.Conv2d(4, 4, 5, **{"groups": 4, "padding": 4} | own) for own in others)
    wide, values = nn.Conv2d(4, 4, 5, groups=4), torch.zeros(1, 4, 6, 6)
    with quick_depthwise(convs), quick_depthwise(wide):
        steps = [conv(values).grad_fn for conv in convs]
    assert {step.name() for step in [*steps, wide(values).grad_fn]} == {"ConvolutionBackward0"}
