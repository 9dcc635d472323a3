"""The cache gives a model back only for the same content, and survives whatever is in its folder."""

import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from small_models import noise, parsed, product, python_command, stand_in, written

import tenon
from tenon import _cache
from tenon._source import Source

WEIGHTS, X = noise(64, 32), noise(2, 64, seed=1)


class Watched:
    """An empty cache, and a count of the compilations."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder / "cache/models-v1"
        self.log = folder / "log"
        self.log.touch()
        self.program = stand_in(folder, monkeypatch, 'echo "$1" >> log; exec "$real" "$@"')
        monkeypatch.setenv("TENON_CACHE_DIR", str(folder / "cache"))

    def misses(self, source, weights=WEIGHTS, **options):
        """Compiles, requires the right result, and says whether the compiler ran."""
        before = self.log.read_text()
        result = tenon.compile(source, **options)(X)
        assert_allclose(result, X @ weights, atol=1 if "calibration" in options else 1e-4)
        return self.log.read_text() != before

    def entries(self):
        return sorted(self.folder.glob("*-*.so"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    return Watched(tmp_path, monkeypatch)


def test_the_key_is_the_content_and_the_options(cache, tmp_path):
    path = written(product(WEIGHTS), tmp_path / "a.onnx")
    assert cache.misses(path)
    assert not cache.misses(shutil.copy(path, tmp_path / "b.onnx"), threads=2)
    assert not cache.misses(product(WEIGHTS))
    assert cache.misses(path, cache=False)
    assert cache.misses(path, O=1, shape=(2, 64))
    assert not cache.misses(path, shape="2x64", opt_level=1)
    status = path.stat()
    written(product(-WEIGHTS), path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cache.misses(path, -WEIGHTS)


def test_the_key_covers_the_compiler_and_the_cpu(cache, monkeypatch):
    assert cache.misses(product(WEIGHTS))
    cache.program.write_text(cache.program.read_text() + "# A later build.\n")
    assert cache.misses(product(WEIGHTS))
    assert len(_cache._processor()) > 1
    monkeypatch.setattr(_cache, "_processor", lambda: ["another"])
    assert cache.misses(product(WEIGHTS))


def in_a_branch(weights):
    model = parsed("""(float[N, 64] x) => (float[N, 32] y) {
        yes = Constant<value = bool {1}>()
        w = If(yes) <then_branch = t () => (float[64, 32] a) { a = Constant<value = float {0}>() },
                     else_branch = e () => (float[64, 32] b) { b = Constant<value = float {0}>() }>
        y = MatMul(x, w) }""")
    for branch in model.graph.node[1].attribute:
        branch.g.node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(weights))
    return model


@pytest.mark.parametrize("make", [product, in_a_branch])
def test_the_key_covers_external_data(cache, tmp_path, make):
    options = {"save_as_external_data": True, "location": "w.bin", "convert_attribute": True}
    path = written(make(WEIGHTS), tmp_path / "m.onnx", **options)
    assert cache.misses(path)
    assert not cache.misses(path)
    (2 * np.fromfile(tmp_path / "w.bin", np.float32)).tofile(tmp_path / "w.bin")
    assert cache.misses(path, 2 * WEIGHTS)
    (tmp_path / "w.bin").unlink()
    with pytest.raises(tenon.CompileError, match=r"w\.bin"):
        tenon.compile(path)


def test_the_key_covers_a_table_wherever_it_lies(cache, tmp_path):
    source, path = product(WEIGHTS), tmp_path / "table.json"
    table = tenon.calibrate(source, X, output=path)
    assert cache.misses(source, precision="int8", calibration=path)
    assert not cache.misses(source, precision="int8", calibration=table)
    tenon.calibrate(source, 1.5 * X, output=path)
    assert cache.misses(source, precision="int8", calibration=path)


def test_a_source_with_a_key_is_not_written_again(cache):
    class Keyed(Source):
        writes = 0

        def key(self):
            return "weights"

        def write(self, folder):
            Keyed.writes += 1
            return written(product(WEIGHTS), folder / "m.onnx")

    assert (cache.misses(Keyed()), cache.misses(Keyed()), Keyed.writes) == (True, False, 1)
    assert tenon.compile(Keyed()).verify()
    assert Keyed.writes == 2


def test_a_file_that_changes_while_it_is_compiled_is_not_cached(cache, tmp_path, monkeypatch):
    path = written(product(WEIGHTS), tmp_path / "m.onnx")
    written(product(-WEIGHTS), tmp_path / "other.onnx")
    stand_in(tmp_path, monkeypatch, 'cp other.onnx m.onnx; exec "$real" "$@"')
    tenon.compile(path)
    assert not cache.entries()


@pytest.mark.parametrize("damage", ["weights", "cut", "empty"])
def test_a_damaged_entry_is_replaced(cache, damage):
    cache.misses(product(WEIGHTS))
    (entry,) = cache.entries()
    whole = entry.read_bytes()
    one_weight = WEIGHTS[5, 5].tobytes()
    assert one_weight in whole
    entry.write_bytes(
        {"weights": whole.replace(one_weight, bytes(4)), "cut": whole[:-1], "empty": b""}[damage]
    )
    assert cache.misses(product(WEIGHTS))
    assert [entry.read_bytes() for entry in cache.entries()] == [whole]


def test_a_folder_that_cannot_be_written_is_a_warning(cache, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with pytest.warns(tenon.TenonWarning, match="cannot cache .* TENON_CACHE_DIR"):
        assert cache.misses(product(WEIGHTS))


def test_the_least_recently_used_go_and_other_files_stay(cache, monkeypatch):
    cache.misses(product(WEIGHTS))
    (first,) = cache.entries()
    held = tenon.compile(product(2 * WEIGHTS))
    others = [cache.folder / name for name in ("mine.so", "notes.tmp", f".tenon-{'1' * 16}.tmp")]
    abandoned = cache.folder / f".tenon-{'0' * 16}.tmp"
    for path in *others, abandoned:
        path.write_bytes(bytes(1_000_000))
    for path in *cache.entries(), *others[:2], abandoned:
        os.utime(path, (1, 1))
    monkeypatch.setenv("TENON_CACHE_MAX_MB", str(2.5 * first.stat().st_size / 1e6))
    assert not cache.misses(product(WEIGHTS))
    assert cache.misses(product(3 * WEIGHTS), 3 * WEIGHTS)
    assert len(cache.entries()) == 2
    assert set(cache.folder.iterdir()) == {first, *cache.entries(), *others}
    assert held.verify(X)
    monkeypatch.setenv("TENON_CACHE_MAX_MB", "lots")
    with pytest.raises(tenon.Error, match="must be a number of megabytes"):
        tenon.compile(product(WEIGHTS))


def test_processes_may_fill_the_cache_at_once(cache, tmp_path):
    path = written(product(np.ones((64, 32), np.float32)), tmp_path / "m.onnx")
    command = python_command("import sys, tenon; print(tenon.compile(sys.argv[1])([[1] * 64]).sum())", path)
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(4)
    ]
    assert [process.communicate()[0] for process in processes] == [b"2048.0\n"] * 4
    assert len(list(cache.folder.iterdir())) == 1
