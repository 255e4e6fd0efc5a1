"""The order of the passes."""

from rvvtune.tuning.models.graph.nodes import Graph
from rvvtune.tuning.models.passes import activations, attention, factors, int8, leftovers, norms


def simplify(graph: Graph) -> None:
    activations.fuse_activations(graph)
    norms.fuse_norms(graph)
    norms.sharpen_log_softmax(graph)
    norms.pool_images(graph)
    attention.fuse_attention(graph)
    int8.fuse_dynamic_products(graph)
    factors.absorb_biases(graph)
    factors.reshape_before_products(graph)
    # Before factors are folded, while the weights can still be seen to be int8.
    int8.fuse_static_layers(graph)
    int8.keep_int8_weights(graph)
    factors.fold_factors(graph)
    leftovers.spell_leftovers(graph)
