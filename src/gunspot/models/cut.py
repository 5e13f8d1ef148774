"""Cut any network in two at a module, by tracing the data flow around it."""

import copy
from collections.abc import Callable, Sequence

from torch import fx, nn


class _OpenedTo(fx.Tracer):
    """Looks inside only those modules that contain a target. All others stay whole."""

    def __init__(self, *targets: str) -> None:
        super().__init__()
        self._targets = targets

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return not any(target.startswith(f"{name}.") for target in self._targets)


class _Called(nn.Module):
    """Calls the network with the image alone, so that tracing leaves optional arguments unset."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: fx.Proxy) -> fx.Proxy:
        return self.network(image)


def cut(network: nn.Module, name: str, *, before: bool) -> tuple[nn.Module, nn.Module]:
    """The parts of `network` that run up to, and on from, a point `before` or after a module.

    Both share their weights with `network`. Raises `ValueError` where no single tensor crosses.
    """
    root, target = _Called(network), f"network.{name}"
    graph = _OpenedTo(target).trace(root)

    def boundary(graph: fx.Graph) -> fx.Node:
        return _call(graph, name).all_input_nodes[0] if before else _call(graph, name)

    def edited(edit: Callable[[fx.Graph, fx.Node], None]) -> fx.GraphModule:
        part = copy.deepcopy(graph)
        edit(part, boundary(part))
        _prune(part)
        if sum(node.op == "placeholder" for node in part.nodes) != 1:
            raise ValueError(f"more than one tensor crosses at {name!r}")
        return fx.GraphModule(root, part)

    return edited(_end_at), edited(_start_at)


def taps(network: nn.Module, names: Sequence[str]) -> nn.Module:
    """`network` as far as the named modules, giving the output of each."""
    root = _Called(network)
    graph = _OpenedTo(*(f"network.{name}" for name in names)).trace(root)
    _end_at(graph, [_call(graph, name) for name in names])
    _prune(graph)
    return fx.GraphModule(root, graph)


def _call(graph: fx.Graph, name: str) -> fx.Node:
    calls = graph.find_nodes(op="call_module", target=f"network.{name}")
    if len(calls) != 1:
        raise ValueError(f"it does not call a module {name!r} exactly once")
    return calls[0]


def _prune(graph: fx.Graph) -> None:
    for node in reversed(graph.nodes):
        if node.op != "output" and not node.users:
            graph.erase_node(node)


def _end_at(graph: fx.Graph, boundary: fx.Node | list[fx.Node]) -> None:
    next(iter(reversed(graph.nodes))).args = (boundary,)


def _start_at(graph: fx.Graph, boundary: fx.Node) -> None:
    with graph.inserting_before():
        boundary.replace_all_uses_with(graph.placeholder("activations"))
