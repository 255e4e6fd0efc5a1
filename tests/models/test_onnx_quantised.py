"""Quantised ONNX models: QDQ, QOperator and dynamic."""

import numpy as np
import pytest
from model_files import MICROSOFT, Net, computed, listed, read
from onnx import TensorProto

NETWORK = [
    ("qs8_from_f32", "n=256", 1),
    ("qs8_conv", "mb1ic4ih8oc4oh8kh1,nhwc=1", 1),
    ("qs8_conv_depthwise", "g4mb1ic4ih8oc4oh8kh3ph1,nhwc=1", 1),
    ("qs8_add", "n=256", 1),
    ("qs8_pool", "mb1ic4_ih8oh4kh2sh2,layout=1,mode=0", 1),
    ("qs8_pool", "mb1ic4_ih4oh1kh4,layout=1,mode=1", 1),
    ("qs8_gemm", "1x4:4x10", 1),
    ("qs8_to_f32", "n=10", 1),
]
DEPTHWISE, HALVING = {"group": 4, "pads": [1] * 4}, {"kernel_shape": [2, 2], "strides": [2, 2]}


def weights(*shape, zero=0):
    return np.ones(shape, np.int8), 0.5, np.int8(zero)


@pytest.mark.parametrize("zero", [np.int8(3), np.uint8(128)])
def test_qdq(tmp_path, zero):
    net = Net(opset=13)

    def levels(x):
        return net.DequantizeLinear(net.QuantizeLinear(x, 0.5, zero), 0.5, zero)

    x = levels(net.input(1, 4, 8, 8))
    by_channel = net.DequantizeLinear(weights(4, 4, 1, 1)[0], net.ones(4), axis=0)
    y = levels(net.Relu(net.Conv(x, by_channel)))
    # Training leaves weights in floats, and a clamp may have levels of its own.
    trained = net.DequantizeLinear(net.QuantizeLinear(net.ones(4, 1, 3, 3), 1, np.int8(0)), 1)
    y = levels(net.Clip(levels(net.Conv(y, trained, **DEPTHWISE)), 0, 6))
    y = levels(net.MaxPool(levels(net.Relu(net.Add(x, y))), **HALVING))
    y = levels(net.Flatten(levels(net.GlobalAveragePool(y))))
    levels(net.Gemm(y, net.DequantizeLinear(*weights(10, 4)), transB=1))
    assert computed(net.save(tmp_path)) == NETWORK


@pytest.mark.parametrize("zero", [np.int8(3), np.uint8(128)])
def test_qoperator(tmp_path, zero):
    net, own = Net(opset=12), (0.5, zero)
    x = net.QuantizeLinear(net.input(1, 4, 8, 8), *own)
    y = net.QLinearConv(x, *own, *weights(4, 4, 1, 1), *own)
    y = net.QLinearConv(y, *own, *weights(4, 1, 3, 3), *own, **DEPTHWISE)
    y = net.MaxPool(net.QLinearAdd(x, *own, y, *own, *own, **MICROSOFT), **HALVING)
    y = net.Flatten(net.QLinearGlobalAveragePool(y, *own, *own, channels_last=0, **MICROSOFT))
    y = net.QGemm(y, *own, *weights(10, 4), "", *own, transB=1, **MICROSOFT)
    net.DequantizeLinear(y, *own)
    assert computed(net.save(tmp_path)) == NETWORK


def test_what_has_no_int8_kernel_goes_by_way_of_floats(tmp_path):
    net, own = Net(), (0.5, np.int8(0))
    net.QLinearSigmoid(net.input(2, 4, type=TensorProto.INT8), *own, *own, **MICROSOFT)
    kernels = ("qs8_to_f32", "f32_sigmoid", "qs8_from_f32")
    assert listed(net.save(tmp_path)) == [(kernel, "n=8", 1) for kernel in kernels]


@pytest.mark.parametrize("zero", [0, 5])
def test_weights_with_a_zero_point_are_pointed_out(tmp_path, zero):
    net, own = Net(), (0.5, np.int8(0))
    net.QLinearMatMul(net.input(2, 4, type=TensorProto.INT8), *own, *weights(4, 6, zero=zero), *own)
    [product] = (x.layer for x in read(net.save(tmp_path)).layers if "gemm" in x.layer.kernel)
    assert product.kernel == ("f32_gemm" if zero else "qs8_gemm")
    assert ("zero point" in product.note) == bool(zero)


def test_int8_weights_alone(tmp_path):
    net = Net()
    net.Relu(net.MatMul(net.input(2, 4), net.Transpose(net.DequantizeLinear(*weights(6, 4)))))
    assert listed(net.save(tmp_path)) == [("f32_qc8w_gemm", "2x4:4x6,post=relu", 1)]


def spelt_out(net, x):
    levels, scale, zero = net.DynamicQuantizeLinear(x, outputs=3)
    sums = net.MatMulInteger(levels, weights(4, 6)[0], zero)
    return net.Mul(net.Cast(sums, to=TensorProto.FLOAT), net.Mul(scale, net.ones(6)))


def fused(net, x):
    return net.DynamicQuantizeMatMul(x, *weights(4, 6), **MICROSOFT)


@pytest.mark.parametrize("product", [spelt_out, fused])
def test_dynamic_quantisation(tmp_path, product):
    net = Net()
    net.Tanh(net.Add(product(net, net.input(2, 4)), net.ones(6)))
    assert computed(net.save(tmp_path)) == [
        ("qd8_f32_quantize", "m=1,k=8", 1),
        ("qd8_f32_qc8w_gemm", "2x4:4x6,post=tanh", 1),
    ]


def test_shapes_go_on_past_microsofts_operators(tmp_path):
    net = Net()
    x = net.input(1, 3, 32)
    y = net.MatMulNBits(x, np.ones((32, 1, 16), np.uint8), net.ones(32), K=32, N=32, **MICROSOFT)
    y = net.Attention(y, net.ones(32, 96), net.ones(96), num_heads=2, **MICROSOFT)
    net.SkipLayerNormalization(y, x, net.ones(32), **MICROSOFT)
    assert listed(net.save(tmp_path)) == [
        ("f32_add", "n=96", 1),
        ("f32_layernorm", "rows=3,n=32", 1),
        ("no MatMulNBits", "1x3x32", 1),
        ("no Attention", "1x3x32", 1),
    ]
