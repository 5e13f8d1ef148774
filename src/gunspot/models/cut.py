"""Cut any network in two at a module, by tracing the data flow around it."""

import copy
from collections.abc import Callable

from torch import fx, nn


class _OpenedTo(fx.Tracer):
    """Looks inside only those modules that contain the target. All others stay whole."""

    def __init__(self, target: str) -> None:
        super().__init__()
        self._target = target

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return not self._target.startswith(f"{name}.")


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
        calls = [node for node in graph.nodes if node.op == "call_module" and node.target == target]
        if len(calls) != 1:
            raise ValueError(f"it does not call a module {name!r} exactly once")
        return calls[0].all_input_nodes[0] if before else calls[0]

    def edited(edit: Callable[[fx.Graph, fx.Node], None]) -> fx.GraphModule:
        part = copy.deepcopy(graph)
        edit(part, boundary(part))
        for node in reversed(part.nodes):
            if node.op != "output" and not node.users:
                part.erase_node(node)
        if sum(node.op == "placeholder" for node in part.nodes) != 1:
            raise ValueError(f"more than one tensor crosses at {name!r}")
        return fx.GraphModule(root, part)

    return edited(_end_at), edited(_start_at)


def _end_at(graph: fx.Graph, boundary: fx.Node) -> None:
    next(iter(reversed(graph.nodes))).args = (boundary,)


def _start_at(graph: fx.Graph, boundary: fx.Node) -> None:
    with graph.inserting_before():
        boundary.replace_all_uses_with(graph.placeholder("activations"))
