"""The operators of ai.onnx.ml and TfIdfVectorizer, against ONNX Runtime, with a symbolic batch."""

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import refusal, saved, tenon
from onnx import helper, numpy_helper

FEATURES = 4
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def reals(rng, count):
    return rng.normal(size=count).tolist()


def samples(rng, dtype=np.float32):
    """Small whole numbers, so that comparisons often meet equality."""
    return rng.integers(-3, 4, (37, FEATURES)).astype(dtype)


def node(operator, inputs=("x",), **attributes):
    return operator, list(inputs), attributes


def write_model(folder, nodes, inputs, opset):
    made = [
        helper.make_node(
            operator,
            names,
            [f"y{number}", f"z{number}"][: 2 if operator.endswith("Classifier") else 1],
            domain="" if operator == "TfIdfVectorizer" else "ai.onnx.ml",
            **attributes,
        )
        for number, (operator, names, attributes) in enumerate(nodes)
    ]
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(x.dtype), [f"{name}_rows", *x.shape[1:]]
        )
        for name, x in inputs.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for each in made for name in each.output]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", opset)]
    model = helper.make_model(
        helper.make_graph(made, "ml", declared, outputs), opset_imports=opsets, ir_version=10
    )
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def run_command(folder, nodes, inputs, opset=3):
    files = [word for name, x in inputs.items() for word in ("--input", saved(folder / f"{name}.npy", x))]
    return "run", write_model(folder, nodes, inputs, opset), *files, "--dynamic", "--output-dir", folder


def check(folder, nodes, opset=3, **inputs):
    tenon(*run_command(folder, nodes, inputs, opset))
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    for number, (output, expected) in enumerate(
        zip(session.get_outputs(), session.run(None, inputs), strict=True)
    ):
        actual = np.load(folder / f"output_{number}.npy")
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-5, err_msg=output.name, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_features(tmp_path, rng, dtype):
    x = samples(rng, dtype)
    x[0] = 0
    imputed = (
        {"imputed_value_floats": [5.0, 6.0, 7.0, 8.0], "replaced_value_float": 1.0}
        if dtype == np.float32
        else {"imputed_value_int64s": [2**60 + 1], "replaced_value_int64": -2}
    )
    nodes = [
        node("ArrayFeatureExtractor", ["x", "picks"]),
        node("FeatureVectorizer", ["x", "x", "x"], inputdimensions=[2, 4, 6]),
        node("Imputer", **imputed),
        node("Scaler", offset=reals(rng, FEATURES), scale=reals(rng, FEATURES)),
        node("OneHotEncoder", cats_int64s=[2, -1, 0]),
        *(node("Normalizer", norm=norm) for norm in ("MAX", "L1", "L2")),
    ]
    check(tmp_path, nodes, x=x, picks=np.array([3, 0, 3]))


def test_label_encoder(tmp_path, rng):
    keys = (rng.permutation(1500)[:1000] + 2**55).tolist()
    nodes = [
        node("LabelEncoder", keys_int64s=keys, values_floats=reals(rng, 1000), default_float=9.0),
        node("LabelEncoder", ["real"], keys_floats=[-1.5, np.nan, 0.0], values_int64s=[1, 2**60 + 1, 3]),
    ]
    real = np.array([0, -np.nan, 7, -1.5, np.inf], np.float32)
    check(tmp_path, nodes, opset=4, x=np.arange(-5, 1505) + 2**55, real=real)


def test_linear_models(tmp_path, rng):
    weights = {"coefficients": reals(rng, 3 * FEATURES), "intercepts": reals(rng, 3)}
    nodes = [node("LinearRegressor", targets=3, **weights)] + [
        node("LinearClassifier", classlabels_ints=[7, -1, 4], post_transform=transform, **weights)
        for transform in ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")
    ]
    shares = {"coefficients": [0.03] * (2 * FEATURES), "intercepts": [0.4, 0.6]}
    check(
        tmp_path,
        [*nodes, node("LinearRegressor", targets=2, post_transform="PROBIT", **shares)],
        x=samples(rng),
    )


def test_support_vector_regression(tmp_path, rng):
    machine = {
        "n_supports": 5,
        "support_vectors": reals(rng, 5 * FEATURES),
        "coefficients": reals(rng, 5),
        "rho": [0.1],
        "kernel_params": [0.2, 0.5, 3.0],
    }
    nodes = [
        node("SVMRegressor", kernel_type=kernel, **machine) for kernel in ("LINEAR", "POLY", "RBF", "SIGMOID")
    ]
    nodes.append(node("SVMRegressor", one_class=1, **machine))
    nodes.append(node("SVMRegressor", coefficients=reals(rng, FEATURES), rho=[0.3], kernel_params=[0.0] * 3))
    check(tmp_path, nodes, x=samples(rng))


@pytest.mark.parametrize("per_class", [[2, 3], [2, 1, 3, 2]])
def test_support_vector_classification(tmp_path, rng, per_class):
    classes, vectors = len(per_class), sum(per_class)
    pairs = classes * (classes - 1) // 2
    labels = list(range(10, 10 + classes))
    machine = {
        "classlabels_ints": labels,
        "vectors_per_class": per_class,
        "support_vectors": reals(rng, vectors * FEATURES),
        "coefficients": reals(rng, (classes - 1) * vectors),
        "rho": (0.1 * rng.normal(size=pairs)).tolist(),
        "kernel_type": "RBF",
        "kernel_params": [0.1, 0.0, 3.0],
    }
    nodes = [
        node("SVMClassifier", **machine),
        node("SVMClassifier", prob_a=reals(rng, pairs), prob_b=reals(rng, pairs), **machine),
    ]
    if classes > 2:
        plane = {
            "coefficients": reals(rng, classes * FEATURES),
            "rho": [0.5] * classes,
            "kernel_params": [0.0] * 3,
        }
        nodes.append(node("SVMClassifier", classlabels_ints=labels, **plane))
    check(tmp_path, nodes, x=samples(rng))


def numbered_trees(rng, prefix, targets_of_leaf, weight, modes=MODES):
    """Five trees of uneven depth, the first of which is a lone leaf."""
    forks, votes = [], []
    for tree in range(5):
        depths = [0]
        for number, depth in enumerate(depths):
            if depth == tree or (depth > 0 and rng.random() < 0.2):
                forks.append((tree, number, "LEAF", 0, 0.0, 0, 0, 0))
                votes += [(tree, number, target, weight()) for target in targets_of_leaf()]
                continue
            test = str(rng.choice(modes)), int(rng.integers(FEATURES)), float(rng.integers(-2, 3))
            forks.append((tree, number, *test, len(depths), len(depths) + 1, int(rng.integers(2))))
            depths += [depth + 1] * 2
    fork_columns = (
        "treeids nodeids modes featureids values truenodeids falsenodeids missing_value_tracks_true"
    )
    names = [f"nodes_{name}" for name in fork_columns.split()]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(names, [*zip(*forks, strict=True), *zip(*votes, strict=True)], strict=True))


def test_tree_regression(tmp_path, rng):
    def some_targets():
        return rng.permutation(3)[: rng.integers(1, 3)].tolist()

    trees = numbered_trees(rng, "target", some_targets, rng.normal)
    # The last target gets no vote. ONNX Runtime would drop its base value, which the specification adds.
    base = [*reals(rng, 3), 0.0]
    nodes = [
        node("TreeEnsembleRegressor", n_targets=4, aggregate_function=function, base_values=base, **trees)
        for function in ("SUM", "AVERAGE", "MIN", "MAX")
    ]
    check(tmp_path, nodes, x=samples(rng))


def test_tree_classification_with_missing_values(tmp_path, rng):
    def classifier(labels, targets, weight, **attributes):
        trees = numbered_trees(rng, "class", lambda: targets, weight, MODES[:4])
        return node("TreeEnsembleClassifier", classlabels_int64s=labels, **trees, **attributes)

    nodes = [
        classifier([5, 3, 9], [0, 1, 2], rng.normal, post_transform="SOFTMAX", base_values=reals(rng, 3)),
        classifier([0, 1], [0], lambda: rng.random() / 5),
        classifier([0, 1], [0], rng.normal, post_transform="LOGISTIC", base_values=[0.3]),
    ]
    x = samples(rng)
    x[rng.random(x.shape) < 0.2] = np.nan
    check(tmp_path, nodes, x=x)


def listed_tree(**changes):
    """A test of membership, one branch of which leads to a comparison."""
    attributes = {
        "n_targets": 2,
        "tree_roots": [0],
        "nodes_modes": numpy_helper.from_array(np.array([6, 1], np.uint8)),
        "nodes_featureids": [0, 3],
        "nodes_splits": numpy_helper.from_array(np.array([0.0, 1.0])),
        "membership_values": numpy_helper.from_array(np.array([3, -3, 0, 1, -2, np.nan])),
        "nodes_truenodeids": [1, 1],
        "nodes_trueleafs": [0, 1],
        "nodes_falsenodeids": [0, 2],
        "nodes_falseleafs": [1, 1],
        "leaf_targetids": [0, 1, 1],
        "leaf_weights": numpy_helper.from_array(np.array([1.5, 2.5, 3.5])),
    }
    return node("TreeEnsemble", **{**attributes, **changes})


def test_tree_membership(tmp_path, rng):
    check(tmp_path, [listed_tree()], opset=5, x=samples(rng, np.float64))


def test_n_grams(tmp_path, rng):
    pool = {
        "pool_int64s": [1, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 0, 1],
        "ngram_counts": [0, 2, 8],
        "ngram_indexes": list(range(7)),
        "weights": reals(rng, 7),
    }
    nodes = [
        node(
            "TfIdfVectorizer",
            mode=mode,
            min_gram_length=low,
            max_gram_length=high,
            max_skip_count=skip,
            **pool,
        )
        for mode, low, high, skip in [("TF", 1, 3, 0), ("IDF", 2, 2, 1), ("TFIDF", 1, 3, 40)]
    ]
    check(tmp_path, nodes, x=rng.integers(0, 4, (5, 13)).astype(np.int32))


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (listed_tree(nodes_trueleafs=[0, 0]), "cycle"),
        (listed_tree(nodes_falsenodeids=[0, 3]), "nodes_falsenodeids"),
        (listed_tree(leaf_targetids=[0, 1, 2]), "votes for target 2"),
        (listed_tree(nodes_featureids=[0, 4]), "every feature"),
        (node("OneHotEncoder", cats_int64s=[0], zeros=0), "one of the categories"),
        (node("LinearRegressor", coefficients=[1.0] * 5), "number of features"),
        (
            node("LinearClassifier", coefficients=[1.0] * 8, classlabels_strings=["a", "b"]),
            "number the labels",
        ),
        (node("ZipMap", classlabels_int64s=[0, 1, 2, 3]), "zipmap=False"),
    ],
)
def test_refusals(tmp_path, rng, refused, message):
    assert message in refusal(*run_command(tmp_path, [refused], {"x": samples(rng, np.float64)}, opset=5))
