"""If, Loop, Scan, sequences and model-local functions, beyond ONNX's node cases."""

import numpy as np
import pytest
from graph_cases import assert_runs, failure, floats, parse
from onnx import helper, numpy_helper

SQUEEZE_IF_SINGLE = """
    first = Constant<value_ints = [0]>()
    one = Constant<value_ints = [1]>()
    rows = Shape<end = 1>(x)
    single = Equal(rows, one)
    t = If(single) <then_branch = a () => (float[] s) { s = Squeeze(x, first) },
                    else_branch = b () => (float[] s) { s = Identity(x) }>
"""


def test_branches_read_outer_names_and_differ_in_shape(tmp_path):
    model = parse("""g (bool c, float[3] x) => (float[?] y) <float[3] w = {1, 2, 3}> {
        doubled = Add(x, x)
        y = If(c) <then_branch = a () => (float[?] r) { r = Concat<axis = 0>(doubled, w) },
                   else_branch = b () => (float[?] r) { r = Mul(x, w) }> }""")
    assert_runs(tmp_path, model, (True, floats(3)), (False, floats(3)))


def test_branches_of_different_rank_specialise_what_follows(tmp_path):
    model = parse(f"g (float[N, 4] x) => (float[?, ?] y) {{ {SQUEEZE_IF_SINGLE} y = Flatten(t) }}")
    assert_runs(tmp_path, model, (floats(1, 4),), (floats(3, 4),))


def test_a_specialisation_that_cannot_work_fails_only_its_runs(tmp_path):
    model = parse(
        f"g (float[N, 4] x) => (float[?, ?] y) {{ {SQUEEZE_IF_SINGLE} y = Gemm<transB = 1>(t, x) }}"
    )
    assert_runs(tmp_path, model, (floats(3, 4),), expected=lambda x: [x @ x.T])
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "M"
    assert "two matrices" in failure(tmp_path, model, floats(1, 4))


def test_specialisation_is_bounded(tmp_path):
    steps = "".join(
        f"""x{i + 1} = If(c) <then_branch = a () => (float[] s) {{ s = Unsqueeze(x{i}, first) }},
                             else_branch = b () => (float[] s) {{ s = Identity(x{i}) }}>"""
        for i in range(30)
    )
    model = parse(f"g (bool c, float x0) => (float[] x30) <int64[1] first = {{0}}> {{ {steps} }}")
    assert "differ in rank" in failure(tmp_path, model, True, floats())


def test_a_loop_that_stops_itself_and_grows_what_it_carries(tmp_path):
    model = parse("""g (bool go, int64 limit, float[2] x) => (float[?] y, int64[?] sizes) {
        y, sizes = Loop("", go, x) <
            body = b (int64 i, bool c, float[?] v) => (bool d, float[?] w, int64 n) {
            w = Concat<axis = 0>(v, x)
            n = Size(w)
            d = Less(n, limit) }> }""")
    assert_runs(tmp_path, model, (True, 9, floats(2)), (False, 9, floats(2)))


def test_nested_counted_loops(tmp_path):
    model = parse("""g (int64 n, float[2] x) => (float[2] y) <bool go = {1}> {
        y = Loop(n, go, x) <body = outer (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c)
            w = Loop(i, c, v) <body = inner (int64 j, bool e, float[2] p) => (bool f, float[2] q) {
                f = Identity(e)
                q = Add(p, x) }> }> }""")
    assert_runs(tmp_path, model, (4, floats(2)), (0, floats(2)), (-1, floats(2)))


def test_a_loop_that_cannot_end_is_refused(tmp_path):
    model = parse("""g (float x) => (float y) <bool go = {1}> {
        y = Loop("", go, x) <body = b (int64 i, bool c, float v) => (bool d, float w) {
            d = Identity(c)
            w = Neg(v) }> }""")
    assert "no condition that can end it" in failure(tmp_path, model, floats())


def test_scan_axes_and_directions(tmp_path):
    model = parse("""g (float[2] s, float[2, 3] a, float[3, 2] b) => (float[2] t, float[] y, float[] z) {
        t, y, z = Scan<num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [1, 0],
                       scan_output_axes = [1, 0], scan_output_directions = [0, 1],
            body = b (float[2] p, float[2] u, float[2] v) => (float[2] q, float[2] m, float[2] n) {
                m = Mul(p, u)
                q = Add(m, v)
                n = Neg(q) }>(s, a, b) }""")
    assert_runs(tmp_path, model, (floats(2), floats(2, 3), floats(3, 2)))


def test_batched_scan_pads_short_entries(tmp_path):
    model = parse(
        """g (int64[2] lengths, float[2, 1] s, float[2, 3, 1] x) => (float[2, 1] t, float[2, 3, 1] y) {
        t, y = Scan<num_scan_inputs = 1, directions = [1],
            body = b (float[1] p, float[1] u) => (float[1] q, float[1] m) {
                q = Add(p, u)
                m = Identity(q) }>(lengths, s, x) }""",
        opset=8,
    )
    x = np.arange(1, 7, dtype=np.float32).reshape(2, 3, 1)
    sums = np.float32([[2, 3, 0], [6, 11, 15]])[..., None]
    inputs = (np.int64([2, 3]), np.zeros((2, 1), np.float32), x)
    assert_runs(tmp_path, model, inputs, expected=lambda *_: [np.float32([[3], [15]]), sums])


def test_edits_at_positions_known_only_in_the_run(tmp_path):
    model = parse("""g (float[2, 7, 3] x, int64 chunk, int64 p, int64 q) => (float[] y, float[] z) {
        pieces = SplitToSequence<axis = 1>(x, chunk)
        z = SequenceAt(pieces, p)
        longer = SequenceInsert(pieces, z, q)
        shorter = SequenceErase(longer, p)
        y = ConcatFromSequence<axis = 1>(shorter) }""")
    x = floats(2, 7, 3)
    assert_runs(tmp_path, model, (x, 3, -1, 0), (x, 2, 1, 4))
    for p, q in [(3, 0), (-4, 0), (0, 4)]:
        assert "position" in failure(tmp_path, model, x, 3, p, q)


@pytest.mark.parametrize("new_axis", [0, 1])
def test_a_loop_collects_a_sequence(new_axis, tmp_path):
    model = parse(f"""g (int64 n, float[2, 3] x) => (float[] y) <bool go = {{1}}> {{
        none = SequenceEmpty()
        all = Loop(n, go, none) <body = b (int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) t) {{
            d = Identity(c)
            factor = Cast<to = 1>(i)
            item = Mul(x, factor)
            t = SequenceInsert(s, item) }}>
        y = ConcatFromSequence<axis = 1, new_axis = {new_axis}>(all) }}""")
    assert_runs(tmp_path, model, (3, floats(2, 3)))
    assert "must not be empty" in failure(tmp_path, model, 0, floats(2, 3))


def test_an_optional_chosen_in_the_run(tmp_path):
    model = parse("""g (bool c, float[2] x) => (float[2] y) {
        o = If(c) <then_branch = a () => (optional(float[2]) r) { r = Optional(x) },
                   else_branch = b () => (optional(float[2]) r) { r = Optional<type = float[2]>() }>
        y = OptionalGetElement(o) }""")
    assert_runs(tmp_path, model, (True, floats(2)))
    assert "must hold a value" in failure(tmp_path, model, False, floats(2))


def function(signature, body, opset=18, overload=""):
    header = f'<domain: "local", overload: "{overload}", opset_import: ["": {opset}, "local": 1]>'
    return f"{header} {signature} {{ {body} }}"


def test_functions_with_attributes_opsets_and_overloads(tmp_path):
    model = parse(
        """g (float[2, 2, 2] x) => (float[2, 2, 2] a, float[2, 2, 2] b, float[2, 2, 2] c, float[2, 2, 2] d) {
            a, same = local.Outer<slope = 0.25>(x)
            b = local.Outer(same)
            c = local.Leak(x)
            d = local.Leak:old(x) }"""
        + function("Outer <slope: float = 0.5> (x) => (y, x)", "y = local.Leak<a: float = @slope>(x)")
        + function("Leak <a> (x) => (y)", "y = LeakyRelu<alpha: float = @a>(x)")
        + function("Leak (x) => (y)", "y = Softmax(x)", opset=11, overload="old")
    )

    def expected(x):
        leaks = [np.where(x < 0, x * np.float32(slope), x) for slope in (0.25, 0.5, 0.01)]
        return [*leaks, np.exp(x) / np.exp(x).sum(axis=(1, 2), keepdims=True)]

    assert_runs(tmp_path, model, (floats(2, 2, 2),), expected=expected, modes=["static"])


CALL = "g (float x) => (float y) { y = local.F0(x) }"


def test_recursion_is_refused(tmp_path):
    model = parse(CALL + function("F0 (x) => (y)", "y = local.F0(x)"))
    assert "must not call itself" in failure(tmp_path, model, floats())


def test_exponential_expansion_is_refused(tmp_path):
    doubling = (
        function(f"F{i} (x) => (y)", f"t = local.F{i + 1}(x) y = local.F{i + 1}(t)") for i in range(40)
    )
    model = parse(CALL + "".join(doubling) + function("F40 (x) => (y)", "y = Neg(x)"))
    assert "more than the limit of 1000000 nodes" in failure(tmp_path, model, floats())


def test_unsupported_operators_in_functions_and_branches_are_listed_together(tmp_path):
    body = """c = Cast<to = 9>(x)
        y = If(c) <then_branch = a () => (float r) { r = local.Frobnicate(x) },
                   else_branch = b () => (float r) { r = local.Quibble(x) }>"""
    message = failure(tmp_path, parse(CALL + function("F0 (x) => (y)", body)), floats())
    assert "Frobnicate" in message
    assert "Quibble" in message


def sparse(indices):
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])


def test_sparse_tensors(tmp_path):
    model = parse("g (float[2, 3] x) => (float[2, 3] y) { y = Sum(x, w, v) }")
    model.graph.sparse_initializer.append(sparse([1, 5]))
    model.graph.node.insert(0, helper.make_node("Constant", [], ["v"], sparse_value=sparse([[0, 0], [1, 1]])))
    dense = np.float32([[5, 5, 0], [0, 7, 7]])
    assert_runs(tmp_path, model, (floats(2, 3),), expected=lambda x: [x + dense], modes=["static"])
    model.graph.sparse_initializer[0].CopyFrom(sparse([1, 6]))
    assert "out of range" in failure(tmp_path, model, floats(2, 3))
