"""Each kind of data and label file gives `tenon eval` the samples and labels that were put in it."""

import csv
import gzip
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
from classifiers import flattening, one_bright
from harness import refusal, saved, tenon, tenon_json
from PIL import Image

CLASSES = [3, 0, 5, 5, 1, 2, 4]
LABELS = [3, 0, 5, 2, 1, 2, 0]
SAMPLES = one_bright(CLASSES, (3, 2))


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(tmp_path):
    return flattening(tmp_path, ["N", 1, 3, 2])


def read(model, *options):
    """The predictions and the labels."""
    tenon("eval", model, *options, "--target", "reference", "--predictions", "out.csv")
    with Path("out.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [int(row["prediction"]) for row in rows], [int(row["label"]) for row in rows]


def written(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def idx(array, code):
    header = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def lines(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def test_arrays(model):
    samples, labels = saved("x.npy", SAMPLES), saved("y.npy", LABELS)
    packed = gzip.compress(idx(SAMPLES, 8)[:20]) + gzip.compress(idx(SAMPLES, 8)[20:])
    halves = saved("a.npy", SAMPLES[:3]), saved("b.npy", SAMPLES[3:].astype(np.float16))
    for options in [
        (samples, "--labels", labels),
        (saved("flat.npy", SAMPLES.reshape(7, 6)), "--labels", saved("hot.npy", np.eye(6)[LABELS])),
        (written("x.gz", packed), "--labels", written("y-idx1", idx(np.uint8(LABELS), 8))),
        (
            written("x-idx3", idx(np.float32(SAMPLES), 13)),
            "--labels",
            written("y.idx", idx(np.int32(LABELS), 12)),
        ),
        (*halves, "--labels", labels),
        (*halves, "--labels", saved("c.npy", LABELS[:3]), saved("d.npy", np.float32(LABELS[3:])[:, None])),
        (
            written("f.bin", np.float32(SAMPLES).tobytes()),
            "--labels",
            written("y.bin", np.uint32(LABELS).tobytes()),
        ),
        (
            written("u.bin", SAMPLES.tobytes()),
            "--data-shape",
            "3x2",
            "--data-type",
            "uint8",
            "--labels",
            labels,
        ),
    ]:
        assert read(model, "--data", *options) == (CLASSES, LABELS), options


def test_npz(model):
    np.savez("plain.npz", SAMPLES, LABELS)
    np.savez_compressed("named.npz", images=SAMPLES, labels=LABELS, names=["a", "b"], weights=np.ones(7))
    np.savez("keras.npz", x_train=SAMPLES[::-1], y_train=CLASSES, x_test=SAMPLES, y_test=LABELS)
    for options in [
        ["plain.npz"],
        ["named.npz"],
        ["keras.npz:x_test"],
        ["named.npz", "--labels", "named.npz"],
    ]:
        assert read(model, "--data", *options) == (CLASSES, LABELS), options
    assert "keras.npz:x_test" in refusal("eval", model, "--data", "keras.npz")
    assert "no array 'z'" in refusal("eval", model, "--data", "keras.npz:z")


def test_cifar(tmp_path):
    model = flattening(tmp_path, ["N", 32, 32, 3])
    planes = one_bright(CLASSES, (32, 32, 3)).transpose(0, 3, 1, 2).reshape(7, -1)
    ten = np.column_stack([np.uint8(LABELS), planes]).tobytes()
    hundred = np.column_stack([np.uint8(CLASSES), np.uint8(LABELS), planes]).tobytes()
    batch = {b"batch_label": b"one", b"labels": LABELS, b"data": planes, b"filenames": [b"a.png"] * 7}
    columns = {"coarse_labels": CLASSES, "fine_labels": LABELS, "data": np.asfortranarray(planes)}
    pickles = [pickle.dumps(one, protocol) for one in (batch, columns) for protocol in (3, 4, 5)]
    for contents in [ten, hundred, *pickles]:
        assert read(model, "--data", written("batch", contents)) == (CLASSES, LABELS)
    assert read(model, "--data", written("b.bin", hundred), "--label-column", "first")[1] == CLASSES
    assert "cut short" in refusal("eval", model, "--data", written("cut.bin", ten[:-1]))
    assert "not a whole CIFAR batch" in refusal("eval", model, "--data", written("cut", pickles[0][:-9]))


ROWS = [[label, *(sample.ravel() / 8)] for label, sample in zip(LABELS, SAMPLES, strict=True)]
HEADER = [["label", *"abcdef"]]
TABLES = {
    "clean": lines(ROWS),
    "windows": "\ufeff" + lines(HEADER + ROWS, end="\r\n"),
    "utf-16": lines(HEADER + ROWS, "\t", "\r\n").encode("utf-16"),
    "old mac": lines(ROWS, end="\r").rstrip(),
    "blank lines": "\n" + lines(ROWS, end="\n \n,,,,,,\n"),
    "decimal commas": "sep=;\n" + lines(HEADER + ROWS, ";").replace(".", ","),
    "spaces": "# made by savetxt\n" + lines(ROWS, "   "),
    "title": "Test set, 2024\nRows:,7,,,,,\n\n" + lines(HEADER + ROWS),
    "quoted": lines([[f'"{cell}"' for cell in row] for row in HEADER + ROWS], ", ", ",\n"),
    "label last": lines(row[1:] + row[:1] for row in ROWS),
    "pandas": lines([["", *range(6), "target"]] + [[n, *row[1:], row[0]] for n, row in enumerate(ROWS)]),
    "numbered columns": lines([range(7), *ROWS]),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables(form, model):
    assert read(model, "--data", written("table.csv", TABLES[form])) == (CLASSES, LABELS)


@pytest.mark.parametrize(
    "text",
    [
        lines([label] for label in LABELS),
        "\ufeffLabels of the test set\r\n\r\nlabel\r\n"
        + lines(([label] for label in LABELS), end="\r\n\r\n"),
        lines([("id", "digit"), *enumerate(LABELS)], ";"),
        lines(enumerate(LABELS), " "),
        lines([f"{label:e}"] for label in LABELS),
        lines([LABELS]),
        lines([("note", "label"), *(('"two, ""short""\nlines"', label) for label in LABELS)]),
        lines(np.eye(6, dtype=int)[LABELS]),
        lines([["class"], *("abcdef"[label] for label in LABELS)]),
    ],
)
def test_label_files(text, model):
    classes = written("classes.txt", "\ufeffclass\r\na\r\nb\r\nc\r\nd\r\ne\r\nf\r\n\r\n")
    options = "--labels", written("labels.txt", text), "--classes", classes
    assert read(model, "--data", saved("x.npy", SAMPLES), *options) == (CLASSES, LABELS)


NAMES = ["target", "bird", "cat", "dog", "eel", "fox"]
NUMBERED = list(enumerate(NAMES))


def class_options(classes, labels):
    labels = written("labels.txt", labels)
    data = saved("x.npy", SAMPLES)
    return "--target", "reference", "--data", data, "--labels", labels, "--classes", written("c.txt", classes)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES),
        "\n".join(["Animals", *NAMES]),
        "\n".join(["# from the zoo", "cifar-6", "-------", "", "name", *NAMES]),
        lines([("id", "name"), *NUMBERED]),
        lines(NUMBERED[::-1], ": "),
        lines([(name, number) for number, name in NUMBERED[::-1]], " "),
        lines([(number + 1, name) for number, name in NUMBERED], "\t"),
    ],
)
def test_class_lists(text, named, model):
    names = ["Answers of the test set", *(NAMES[label] for label in LABELS)]
    options = class_options(text, "\n".join(names if named else map(str, LABELS)))
    found = {
        each["label"]: (each["name"], each["samples"])
        for each in tenon_json("eval", model, *options)["classes"]
    }
    assert [found[label] for label in LABELS] == [(NAMES[label], LABELS.count(label)) for label in LABELS]


@pytest.mark.parametrize("names", [["background", *NAMES[1:], "gnu"], [*NAMES, "gnu"]])
def test_a_class_too_many_is_not_a_title(names, model):
    options = class_options("\n".join(names), "\n".join(["target" if "target" in names else "cat"] * 7))
    assert "c.txt names 7 classes, but the model has 6" in refusal("eval", model, *options)


def test_a_label_too_many_is_not_a_title(model):
    options = class_options("\n".join(NAMES), "\n".join(["eel", *["cat"] * 7]))
    assert "labels.txt has 8 labels" in refusal("eval", model, *options)


def save_images(paths):
    for path, sample in zip(paths, SAMPLES, strict=True):
        path.parent.mkdir(exist_ok=True, parents=True)
        Image.fromarray(sample).save(path)


def test_images_labelled_by_a_file(model, tmp_path):
    names = [f"photo {number}.png" for number in range(7)]
    save_images([tmp_path / "photos" / name for name in names])
    written("photos/._photo 0.png", "hidden")
    pairs = list(zip(names, LABELS, strict=True))[::-1]
    for text in [
        lines([("file", "class_index", "name"), *((*pair, "cat") for pair in pairs)]),
        lines(((label, f"C:\\photos\\{name}") for name, label in pairs), "\t"),
        lines([("id", "label"), *((name[:-4], label) for name, label in pairs)]),
        lines([label] for label in LABELS),
    ]:
        assert read(model, "--data", "photos", "--labels", written("labels.txt", text)) == (
            CLASSES,
            LABELS,
        ), text
    written("photos/labels.csv", lines(pairs))
    assert read(model, "--data", "photos") == (CLASSES, LABELS)
    assert read(model, "--data", "photos/labels.csv") == (CLASSES[::-1], LABELS[::-1])

    for rows, message in [
        (pairs[1:], "no row names photos/photo 6.png"),
        ([*pairs, ("gone.png", 1)], "bad.csv, row 8: photos has no image 'gone.png'"),
        ([*pairs, pairs[0]], "bad.csv, row 8: 'photo 6.png' already has a label"),
    ]:
        assert message in refusal(
            "eval", model, "--data", "photos", "--labels", written("bad.csv", lines(rows))
        )
    (tmp_path / "photos/photo 6.png").rename("photos/photo 10.png")
    assert "before or after" in refusal("eval", model, "--data", "photos", "--labels", "labels.txt")


def test_images_labelled_by_folder(model, tmp_path):
    save_images([tmp_path / "named" / "abcdef"[label] / f"{n}.PNG" for n, label in enumerate(LABELS)])
    save_images([tmp_path / "numbered" / str(label) / f"{n}.png" for n, label in enumerate(LABELS)])
    order = np.argsort(LABELS, kind="stable")
    expected = np.take(CLASSES, order).tolist(), sorted(LABELS)
    assert read(model, "--data", "numbered") == expected
    assert "names 5 classes, but the model has 6" in refusal("eval", model, "--data", "named")
    assert read(model, "--data", "named", "--classes", written("classes.txt", lines("abcdef"))) == expected
    (tmp_path / "named/e").mkdir()
    assert read(model, "--data", "named") == expected
    (tmp_path / "named/e/loop").symlink_to("..")
    assert "leads back" in refusal("eval", model, "--data", "named")


@pytest.mark.parametrize("kind", ["png", "jpg"])
def test_unreadable_image(kind, tmp_path):
    model = flattening(tmp_path, ["N", 1, 40, 40])
    Image.fromarray(one_bright([0], (40, 40))[0]).save(f"good.{kind}")
    contents = (tmp_path / f"good.{kind}").read_bytes()
    table = written("list.csv", f"file,label\ngood.{kind},0\nbad.{kind},0\n")
    for damaged in [contents[:-200], contents[:20], b"", b"<html>"]:
        written(f"bad.{kind}", damaged)
        message = refusal("eval", model, "--data", table, "--target", "reference")
        assert f"list.csv, row 3: bad.{kind}: cannot read the image" in message


def changed(row, column, cell):
    rows = [list(one) for one in ROWS]
    rows[row][column : column + 1] = [] if cell is None else [cell]
    return rows


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lines(HEADER) + "\n" + lines(changed(2, 0, 6)), "t.csv, row 5: the label 6 is out of range"),
        (lines(changed(2, 0, -1)), "t.csv, row 3: the label -1 is out of range"),
        (lines(changed(0, 0, "cat")), "t.csv, row 1: the label 'cat' is not a whole number"),
        (lines(changed(0, 3, "n/a")), "t.csv, row 1: column 4 holds 'n/a'"),
        (lines(changed(4, 3, "")), "t.csv, row 5: column 4 is empty"),
        (lines(changed(0, 3, None)), "t.csv, row 1: "),
        (lines(changed(1, 3, "1,234"), ";"), "t.csv, row 2: the comma in '1,234'"),
        (lines(row[:4] for row in ROWS), "t.csv, row 1: a row has 4 values"),
        (lines([*row[:-1], n % 2] for n, row in enumerate(ROWS)), "--label-column"),
        (lines(row[1:] for row in ROWS), "t.csv holds no labels"),
        ("\n\n", "t.csv: the table has no rows"),
    ],
)
def test_bad_tables(table, message, model):
    assert message in refusal("eval", model, "--data", written("t.csv", table), "--target", "reference")


def test_bad_files(model):
    samples, labels = saved("x.npy", SAMPLES), saved("y.npy", LABELS)
    np.savez("whole.npz", SAMPLES, LABELS)
    cut = written("cut.npz", Path("whole.npz").read_bytes()[:-30])
    for data, given, message in [
        (
            samples,
            saved("few.npy", LABELS[:5]),
            "few.npy has 5 labels, but x.npy has 7 samples; x.npy, row 6",
        ),
        (samples, written("many.txt", "label\n" + "1\n" * 9), "many.txt, row 9 has no sample"),
        (samples, saved("half.npy", np.add(LABELS, 0.5)), "half.npy, row 1 (index 0): the label '3.5'"),
        (samples, saved("soft.npy", np.ones((7, 6))), "must be one-hot"),
        (samples, written("y.bin", bytes(13)), "y.bin: its 13 bytes are not 7 labels"),
        (written("x.gz", gzip.compress(idx(SAMPLES, 8))[:-12]), labels, "x.gz: the gzip data is cut short"),
        (written("x-idx3", idx(SAMPLES, 8)[:-1]), labels, "x-idx3: "),
        (written("x.bin", bytes([255]) * 168), labels, "--data-type uint8"),
        (cut, labels, "cut.npz: the zip archive is damaged"),
        (saved("none.npy", SAMPLES[:0]), labels, "none.npy: there are no samples"),
        (saved("wide.npy", np.zeros((7, 5))), labels, "the sample is 5, but input 'x' takes 1x3x2"),
        ("missing.npy", labels, "missing.npy"),
    ]:
        assert message in refusal("eval", model, "--data", data, "--labels", given, "--target", "reference")
