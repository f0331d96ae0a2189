"""The two GCN layers and the pooling, forwards and backwards, fused for one day at a time.

A day's activations fit in the L2 cache where a batch's do not. Every product, sparse or dense, is a weighted sum of
rows that are `WIDTH` wide, so one primitive serves for all.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dockcast.core.compiled import compiled

WIDTH = 64
BLOCK = 64  # rows that stay in the L1 cache while a weight gradient is summed
primitive: Any = intrinsic  # callers do not pass the typing context, which a type checker cannot know
kernel = compiled(fastmath=True)


@primitive
def _add_rows(
    typing: Any, out: Any, row: Any, table: Any, index: Any, at: Any, weights: Any, first: Any, step: Any, count: Any
) -> Any:
    """out[row] += sum(weights[first + t * step] * table[index[at + t]] for t in range(count)), on flat C arrays.

    Written as one wide vector, because the compiler would not keep a whole row's sum in registers by itself.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def data(position: int) -> Any:
            return context.make_array(signature.args[position])(context, builder, arguments[position]).data

        def row_of(position: int, number: Any) -> Any:
            return builder.bitcast(
                builder.gep(data(position), [builder.mul(number, number.type(WIDTH))]), vector.as_pointer()
            )

        vector, lanes = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
        _, row, _, _, at, _, first, step, count = arguments
        total = cgutils.alloca_once_value(builder, builder.load(row_of(0, row), align=4))
        with cgutils.for_range(builder, count) as loop:
            source = builder.zext(builder.load(builder.gep(data(3), [builder.add(at, loop.index)])), at.type)
            weight = builder.load(builder.gep(data(5), [builder.add(first, builder.mul(loop.index, step))]))
            spread = builder.insert_element(vector(None), weight, ir.IntType(32)(0))
            term = builder.fmul(
                builder.shuffle_vector(spread, spread, lanes(None)),
                builder.load(row_of(2, source), align=4),
                flags=["fast"],
            )
            builder.store(builder.fadd(builder.load(total), term, flags=["fast"]), total)
        builder.store(builder.load(total), row_of(0, row), align=4)
        return context.get_dummy_value()

    number = types.int64
    return types.void(out, number, table, index, number, weights, number, number, number), generate


@kernel
def _rows(count: int) -> np.ndarray:
    """Zeroed rows that start on a cache line."""
    room = np.zeros(count * WIDTH + 16, np.float32)
    skip = (-np.int64(room.ctypes.data) % 64) // 4
    return room[skip : skip + count * WIDTH].reshape(count, WIDTH)


@kernel
def _aligned(matrix: np.ndarray) -> np.ndarray:
    copy = _rows(len(matrix))
    for row in range(len(matrix)):
        for unit in range(WIDTH):
            copy[row, unit] = matrix[row, unit]
    return copy


@kernel
def _add_gradient(gradient: np.ndarray, inputs: np.ndarray, errors: np.ndarray, counting: np.ndarray) -> None:
    """gradient += inputsᵀ errors."""
    nodes, features = inputs.shape
    for start in range(0, nodes, BLOCK):
        for feature in range(features):
            _add_rows(
                gradient,
                feature,
                errors,
                counting,
                start,
                inputs,
                start * features + feature,
                features,
                min(BLOCK, nodes - start),
            )


@kernel
def forward(
    graphs: Any, days: np.ndarray, weights: Any, bits: np.ndarray, scale: float, saved: Any, pooled: np.ndarray
) -> None:
    """pooled = Sᵀ relu(Ã dropout(relu(ÃX W1 + b1)) W2 + b2). `bits` says which hidden units dropout keeps."""
    starts, neighbours, strengths, spread_features, zones = graphs
    first, second = _aligned(weights[0]), _aligned(weights[2])
    first_bias, second_bias = weights[1], weights[3]
    nodes, features = spread_features.shape[1:]
    counting = np.arange(max(features, WIDTH)).astype(np.uint16)
    hidden, gathered, output = _rows(nodes), saved[0], _rows(1)
    kept, active, gain = saved[1], saved[2], np.float32(scale)
    for slot, day in enumerate(days):
        inputs = spread_features[day]
        for node in range(nodes):
            for unit in range(WIDTH):
                hidden[node, unit] = first_bias[unit]
            _add_rows(hidden, node, first, counting, 0, inputs, node * features, 1, features)
            for half in range(2):
                word = bits[slot, node, half]
                for bit in range(32):
                    value = hidden[node, half * 32 + bit]
                    keep = (value > 0) & ((word & np.int32(np.int32(1) << np.int32(bit))) != 0)
                    kept[slot, node, half * 32 + bit] = keep
                    hidden[node, half * 32 + bit] = value * gain if keep else np.float32(0)
        for node in range(nodes):
            row, start, zone = slot * nodes + node, starts[day, node], zones[day, node]
            for unit in range(WIDTH):
                gathered[slot, node, unit] = 0
                output[0, unit] = second_bias[unit]
            _add_rows(gathered, row, hidden, neighbours, start, strengths, start, 1, starts[day, node + 1] - start)
            _add_rows(output, 0, second, counting, 0, gathered, row * WIDTH, 1, WIDTH)
            for unit in range(WIDTH):
                active[slot, node, unit] = (output[0, unit] > 0) & (zone >= 0)
            if zone >= 0:
                for unit in range(WIDTH):
                    pooled[slot, zone, unit] += max(output[0, unit], np.float32(0))


@kernel
def backward(
    graphs: Any, days: np.ndarray, second: np.ndarray, scale: float, saved: Any, errors: np.ndarray, gradients: Any
) -> None:
    """Each day's gradients of W1, b1, W2 and b2, from that of `pooled`. Ã is symmetric, so it is its own transpose."""
    starts, neighbours, strengths, spread_features, zones = graphs
    gathered, kept, active = saved
    nodes, gain = spread_features.shape[1], np.float32(scale)
    counting = np.arange(max(nodes, WIDTH)).astype(np.uint16)
    transposed, outer, inner = _aligned(second.T), _rows(nodes), _rows(nodes)
    for slot, day in enumerate(days):
        first_bias, second_bias = gradients[1][slot], gradients[3][slot]
        for node in range(nodes):
            zone = max(zones[day, node], 0)
            for unit in range(WIDTH):
                outer[node, unit] = errors[slot, zone, unit] * np.float32(active[slot, node, unit])
                inner[node, unit] = 0
            for unit in range(WIDTH):
                second_bias[unit] += outer[node, unit]
            _add_rows(inner, node, transposed, counting, 0, outer, node * WIDTH, 1, WIDTH)
        _add_gradient(gradients[2][slot], gathered[slot], outer, counting)
        for node in range(nodes):
            start = starts[day, node]
            for unit in range(WIDTH):
                outer[node, unit] = 0
            _add_rows(outer, node, inner, neighbours, start, strengths, start, 1, starts[day, node + 1] - start)
            for unit in range(WIDTH):
                outer[node, unit] *= gain * np.float32(kept[slot, node, unit])
            for unit in range(WIDTH):
                first_bias[unit] += outer[node, unit]
        _add_gradient(gradients[0][slot], spread_features[day], outer, counting)
