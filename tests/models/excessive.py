"""Small files that ask for far too much."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

HUGE = 2**50


def value(name, shape=None, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def integers(name, *numbers):
    return numpy_helper.from_array(np.int64(numbers), name)


def scalar(name, number, dtype=np.int64):
    return numpy_helper.from_array(np.array(number, dtype), name)


def model_of(nodes, *initialisers, shape=(1,), sparse=(), functions=()):
    """Gives `y`, from the inputs `x` and `c`."""
    inputs = [value("x", shape), value("c", (), TensorProto.BOOL)]
    outputs = [helper.make_empty_tensor_value_info("y")]
    graph = helper.make_graph(nodes, "g", inputs, outputs, initialisers, sparse_initializer=sparse)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    return helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=9)


def sparse_tensor(name, *shape):
    return helper.make_sparse_tensor(numpy_helper.from_array(np.float32([1]), name), integers("", 0), shape)


def function(name, nodes):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, ["x"], ["y"], nodes, opsets)


def call(name, given="x", result="y"):
    return node(name, [given], [result], domain="own")


def calling_twice(levels, innermost):
    functions = [function("f0", innermost)]
    for level in range(levels):
        functions.append(function(f"f{level + 1}", [call(f"f{level}", "x", "t"), call(f"f{level}", "t")]))
    return model_of([call(f"f{levels}")], functions=functions)


def calling_in_turn(count, last):
    functions = [function(f"f{number}", [call(f"f{number + 1}")]) for number in range(count)]
    return model_of([call("f0")], functions=[*functions, function(f"f{count}", [last])])


def field(number, payload):
    """A protocol buffer's field. The library refuses to nest messages deeply."""
    head, size = bytearray([number << 3 | 2]), len(payload)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + payload


def nested_branches(depth):
    """The file's bytes. If `c` holds, `y` is -x."""
    inner = node("Neg", ["x"], ["y0"]).SerializeToString()
    for level in range(depth):
        other = helper.make_graph([node("Identity", ["x"], ["same"])], "g", [], [value("same")])
        graph = helper.make_graph([], "g", [], [value(f"y{level}")]).SerializeToString() + field(1, inner)
        attribute = onnx.AttributeProto(name="then_branch", type="GRAPH").SerializeToString()
        choice = node("If", ["c"], ["y" if level == depth - 1 else f"y{level + 1}"], else_branch=other)
        inner = choice.SerializeToString() + field(5, attribute + field(6, graph))
    model = model_of([])
    graph = model.graph.SerializeToString() + field(1, inner)
    model.ClearField("graph")
    return model.SerializeToString() + field(7, graph)


def loop(body, trips="trips", result="y", carried="x", stacked=()):
    """`body` makes `next` of `last`."""
    inputs = [value("i", (), TensorProto.INT64), value("on", (), TensorProto.BOOL), value("last")]
    outputs = [inputs[1], value("next"), *map(value, stacked)]
    results = ["", result] if stacked else [result]
    return node("Loop", [trips, "", carried], results, body=helper.make_graph(body, "g", inputs, outputs))


def nested_loops(depth):
    """Each doubles what it carries, so the importer goes through each body again, with a symbolic size."""
    body = [node("Concat", ["last", "last"], ["next"], axis=0)]
    for _ in range(depth):
        body = [loop(body, result="inner"), node("Concat", ["inner", "last"], ["next"], axis=0)]
    return model_of([loop(body)], scalar("trips", 2))


def repeating(operator, count, start, **attributes):
    """Nodes that each take the last result twice, and end in `y`."""
    names = [start, *(f"t{number}" for number in range(count - 1)), "y"]
    return [node(operator, [names[n]] * 2, [names[n + 1]], **attributes) for n in range(count)]


def external(*shape):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=shape, data_location="EXTERNAL")
    tensor.external_data.add(key="location", value="model.onnx")
    return tensor


def ragged_concatenation(count):
    """The result's extent is a sum of as many different symbols."""
    model = model_of([node("Concat", [f"x{number}" for number in range(count)], ["y"], axis=0)])
    model.graph.input.extend(value(f"x{number}", [f"n{number}"]) for number in range(count))
    return model


def mlir(body, arguments="", before=""):
    signature = f"@main(%x: tensor<f32>, %c: tensor<i1>{arguments}) -> tensor<f32>"
    return f"{before}\nfunc.func {signature} {{\n{body}\nreturn %x : tensor<f32>\n}}\n"


def mlir_branches(depth):
    end = "tn.yield %x : tensor<f32>\n"
    opening = "".join(f"%r{level} = tn.if %c : (tensor<i1>) -> tensor<f32> {{\n" for level in range(depth))
    return mlir(opening + f"{end}}} else {{\n{end}}}\n" * depth)


def mlir_constant(shape, name="%k"):
    return f"{name} = tn.constant dense<1.0> : tensor<{shape}xf32> -> tensor<{shape}xf32>\n"


def mlir_aliases(count, form):
    lines = [f"#a{level + 1} = {form.replace('LAST', f'#a{level}')}\n" for level in range(count)]
    return mlir("", before="#a0 = 1\n" + "".join(lines))


def mlir_wide_polynomial(rank):
    dims = ", ".join(f'"s{axis} + 1"' for axis in range(rank))
    shape = f"tensor<{'?x' * rank}f32, #tn.dims<{dims}>>"
    return mlir("", arguments=f", %wide: {shape}")
