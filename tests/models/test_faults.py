"""Each writer on a full disk, in a read-only folder, under signals, and without memory or threads."""

import json
import os
import resource
import shutil
import signal
import subprocess
import threading

import onnx
import pytest
from faulty_system import AS_PLAIN_USER, FaultySystem, contents_of, start
from hanging import HangingCompiler
from harness import FULL, HANG_SECONDS, TENON
from writers import DATA, WRITERS, Writer, dense, write_inputs

EVERY_WRITER = pytest.mark.parametrize("bed", WRITERS, indirect=True)
SOME_WRITERS = pytest.mark.parametrize(
    "bed", [name for name, writer in WRITERS.items() if FULL or writer.usual], indirect=True
)
ARTEFACT = pytest.mark.parametrize("bed", ["artefact"], indirect=True)


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    return FaultySystem(tmp_path_factory.mktemp("system"))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


class Bed:
    """A writer with a folder for its output, and another as TMPDIR."""

    def __init__(self, writer, system, inputs, root):
        self.writer, self.system, self.inputs, self.root = writer, system, inputs, root
        self.home, self.scratch, self.aside = root / "home", root / "scratch", root / "aside"
        self.output = self.home / writer.name
        self.options = {"cwd": inputs, "environment": {"TMPDIR": str(self.scratch)}}
        self.old = {}
        self.reset()

    def command(self, *replacements, output=None):
        words = self.writer.words.split()
        for old, new in *replacements, ("OUT", output or self.output), ("ASIDE", self.aside):
            words = [word.replace(old, str(new)) if word.startswith(old) else word for word in words]
        return [TENON, *words]

    def reset(self):
        for folder in self.home, self.scratch, self.aside:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        for name, contents in sorted(self.old.items()):
            (self.home / name).mkdir() if contents is None else (self.home / name).write_bytes(contents)

    def write_old(self):
        if not self.writer.is_folder:
            self.output.write_text("old")
        elif self.writer.earlier:
            assert start(*self.command(*self.writer.earlier), **self.options).returncode == self.writer.status
        self.old = contents_of(self.home)

    def run(self, calls, folder=None, *, as_json=False, **options):
        self.reset()
        command = self.command() + (["--json"] if as_json else [])
        return self.system.run(command, calls, folder=folder or self.home, **self.options, **options)

    def rehearse(self, calls, folder=None, **options):
        """Notes the whole output, and gives the numbers of some calls, with the first and the last."""
        self.write_old()
        finished = self.run(calls, folder, **options)
        assert finished.returncode == self.writer.status, finished.stderr
        self.new = contents_of(self.home)
        assert self.new != self.old
        assert finished.calls > 0
        steps = 6 if FULL else 2
        return sorted({1 + (finished.calls - 1) * step // steps for step in range(steps + 1)})

    def is_new(self):
        """Some outputs hold times, so only their ends are compared."""

        def ends(contents):
            return {name: data and data[-8:] for name, data in contents.items()}

        return ends(contents_of(self.home)) == ends(self.new)

    def assert_untouched(self):
        assert contents_of(self.home) == self.old
        assert not contents_of(self.scratch)


@pytest.fixture
def bed(request, system, inputs, tmp_path):
    if request.param == "jar" and not (TENON.parents[1] / "share/java/tenon.jar").exists():
        pytest.skip("needs the Java library, which is built where there is a JDK")
    writer = request.param if isinstance(request.param, Writer) else WRITERS[request.param]
    return Bed(writer, system, inputs, tmp_path.resolve())


def assert_refused(finished, *parts):
    assert finished.returncode == 2, finished.stderr
    assert "tenon: error: " in finished.stderr
    for part in parts:
        assert str(part) in finished.stderr


def count_refusals(bed, calls, failing):
    """Fails each of those calls in a run of its own, which must succeed or name what it lacks."""
    refusals = 0
    for call in failing:
        finished = bed.run(calls, at=call)
        assert not contents_of(bed.scratch)
        if finished.returncode == 0:
            assert bed.is_new()
            continue
        refusals += 1
        assert_refused(finished)
        assert "memory" in finished.stderr or "thread" in finished.stderr
        assert json.loads(finished.stdout)["error"]
        assert contents_of(bed.home) == bed.old or bed.is_new()
    return refusals


@SOME_WRITERS
@pytest.mark.parametrize("named", [False, True], ids=["nameless", "named"])
def test_a_full_disk_leaves_the_old_output(bed, named):
    for call in bed.rehearse("changes", named=named):
        finished = bed.run("changes", at=call, named=named)
        assert_refused(finished, bed.output, "No space left on device")
        assert ".tenon-" not in finished.stderr.replace(".tenon-reduced", "")
        bed.assert_untouched()


@pytest.mark.parametrize("bed", ["artefact", "jar"] if FULL else ["artefact"], indirect=True)
def test_a_full_temporary_folder_is_no_fault_of_tenon(bed):
    for call in bed.rehearse("writes", bed.scratch):
        finished = bed.run("writes", bed.scratch, at=call, as_json=True)
        assert_refused(finished, "No space left on device")
        assert "No space left on device" in json.loads(finished.stdout)["error"]
        bed.assert_untouched()


@ARTEFACT
def test_a_limit_on_the_size_of_files_is_an_error(bed):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    bed.write_old()
    assert_refused(start(*bed.command(), preexec_fn=limit, **bed.options), "File too large")
    bed.assert_untouched()


@SOME_WRITERS
def test_a_signal_leaves_the_old_output_or_the_whole_new_one(bed):
    signals = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    for index, call in enumerate(bed.rehearse("changes", named=True)):
        sent = signals[index % len(signals)]
        finished = bed.run("changes", at=call, send=sent, named=True)
        assert finished.returncode == -sent
        assert finished.stderr.endswith(f"tenon: error: stopped by {sent.name}\n")
        # A child that was writing may end a moment later.
        if "fuzz" not in bed.writer.words:
            assert contents_of(bed.home) == bed.old or bed.is_new()
        assert not contents_of(bed.scratch)


@SOME_WRITERS
def test_a_kill_leaves_the_old_output(bed):
    for call in bed.rehearse("writes"):
        assert bed.run("writes", at=call, send=signal.SIGKILL).returncode == -signal.SIGKILL
        left = contents_of(bed.home)
        assert left.items() >= bed.old.items()
        if "hpvm-c" not in bed.writer.words and "fuzz" not in bed.writer.words:
            assert left == bed.old


@pytest.mark.parametrize(
    "bed",
    ["artefact", Writer("test case --junit OUT"), *(["program", "reduced case"] if FULL else [])],
    indirect=True,
)
def test_a_signal_removes_the_temporary_folders(bed):
    for call in bed.rehearse("changes", bed.scratch):
        assert bed.run("changes", bed.scratch, at=call, send=signal.SIGTERM).returncode == -signal.SIGTERM
        assert not contents_of(bed.scratch)


@ARTEFACT
def test_an_ignored_signal_stays_ignored(bed):
    def as_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    call = bed.rehearse("changes", named=True)[0]
    assert bed.run("changes", at=call, send=signal.SIGHUP, named=True, preexec_fn=as_nohup).returncode == 0
    assert bed.is_new()


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(
    ("variable", "words"),
    [
        ("TENON_CLANG", "cc program.c -o /dev/null"),
        ("TENON_PYTHON", "verify one.onnx --target reference --against onnxruntime"),
        ("TENON_PYTHON", "test --suite conformance"),
    ],
)
def test_children_end_with_the_program(variable, words, sent, inputs, tmp_path):
    child = HangingCompiler(tmp_path, '[ "$1" = --version ] && exec clang-22 "$1"', alone=True)
    environment = {**os.environ, variable: str(child.path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([TENON, *words.split()], cwd=inputs, env=environment) as process:
        child.await_start()
        process.send_signal(sent)
        assert process.wait(HANG_SECONDS) == -sent
    child.assert_gone()


@EVERY_WRITER
def test_a_read_only_folder_is_refused_before_the_work(bed):
    if not bed.writer.is_folder:
        bed.write_old()
    bed.home.chmod(0o555)
    # Any work writes temporary files. setpriv would take the shim for itself, so env hands it on.
    shim = "env", f"LD_PRELOAD={bed.system.library}"
    finished = bed.system.run(
        [*AS_PLAIN_USER, *shim, *bed.command()], "writes", folder=bed.root, **bed.options
    )
    bed.home.chmod(0o755)
    assert_refused(finished, bed.output, "Permission denied")
    assert finished.calls == 0
    bed.assert_untouched()


@pytest.mark.parametrize(
    "words",
    [
        "test --suite numerical --shard 1/99 --save-cases one.onnx/cases",
        "fuzz --count 1 -o one.onnx",
        "run two.onnx --output-dir x.npy",
    ],
)
def test_a_file_is_no_folder(words, inputs):
    assert_refused(start(TENON, *words.split(), cwd=inputs), "is not a folder")


@pytest.mark.parametrize(
    "words", ["--help", "compile --help", "inspect one.onnx --json", "test --suite numerical --list"]
)
@pytest.mark.parametrize("cause", ["No space left on device", "Broken pipe", "Bad file descriptor"])
def test_standard_output_that_fails_is_an_error(words, cause, inputs):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe, open("/dev/full", "wb") as full:  # noqa: PTH123
        ways = {
            "No": {"stdout": full},
            "Broken": {"stdout": pipe},
            "Bad": {"preexec_fn": lambda: os.close(1)},
        }
        finished = start(TENON, *words.split(), cwd=inputs, **ways[cause.split()[0]])
    assert_refused(finished, f"cannot write to standard output: {cause}")


@pytest.mark.parametrize(
    "bed",
    [
        name
        for name, one in WRITERS.items()
        if one.name == "output" and not one.is_folder and (FULL or one.usual)
    ],
    indirect=True,
)
def test_links_pipes_and_standard_output_get_the_output(bed):
    def write(output, **options):
        finished = start(*bed.command(output=output), **bed.options, **options)
        assert finished.returncode == 0, finished.stderr

    link, fifo, log = bed.home / "link", bed.home / "fifo", bed.home / "log"
    link.symlink_to(bed.output.name)
    write(link)
    assert link.is_symlink()
    whole = bed.output.read_bytes()

    os.mkfifo(fifo)
    received = []
    reader = threading.Thread(target=lambda: received.append(fifo.read_bytes()), daemon=True)
    reader.start()
    write(fifo)
    reader.join(HANG_SECONDS)
    assert fifo.is_fifo()

    log.write_bytes(b"earlier")
    with log.open("ab") as appended:
        write("/dev/stdout", stdout=appended)
    assert log.read_bytes().startswith(b"earlier")
    for got in received[0], log.read_bytes().removeprefix(b"earlier"):
        assert (got[:8], got[-8:]) == (whole[:8], whole[-8:])


def test_standard_output_takes_one_thing(inputs):
    words = TENON, "compile", "one.onnx", "--emit", "ir", "-o", "-"
    finished = start(*words, cwd=inputs)
    assert "func.func" in finished.stdout
    assert "Wrote" not in finished.stdout
    assert_refused(start(*words, "--json", cwd=inputs), "both write to standard output")


@pytest.mark.parametrize(
    "words",
    [
        "compile split.onnx -o weights",
        "compile split.onnx --emit onnx -o link",
        "verify split.onnx --report weights",
        f"eval split.onnx {DATA} --predictions weights",
        f"calibrate split.onnx {DATA} -o weights",
        f"tune split.onnx {DATA} --plot weights",
        "cc -c program.c -x c program.o",
    ],
)
def test_no_output_replaces_an_input(words, tmp_path):
    write_inputs(tmp_path)
    onnx.save(
        dense(1), tmp_path / "split.onnx", save_as_external_data=True, location="weights", size_threshold=0
    )
    (tmp_path / "link").symlink_to("weights")
    (tmp_path / "program.o").write_text("int x;\n")
    before = contents_of(tmp_path)
    assert_refused(start(TENON, *words.split(), cwd=tmp_path), "would replace")
    assert contents_of(tmp_path) == before


def test_two_outputs_cannot_be_one_file(inputs, tmp_path):
    (tmp_path / "link").symlink_to("report")
    words = "test", "case", "--junit", tmp_path / "link", "--report", tmp_path / "report"
    assert_refused(start(TENON, *words, cwd=inputs), "both name")


def test_a_failed_pass_leaves_the_old_output(tmp_path):
    (tmp_path / "bad.mlir").write_text("no module")
    (tmp_path / "out.mlir").write_text("old")
    assert start(TENON.with_name("tenon-opt"), "bad.mlir", "-o", "out.mlir", cwd=tmp_path).returncode == 1
    assert (tmp_path / "out.mlir").read_text() == "old"


@pytest.mark.parametrize(
    ("bed", "calls"),
    [
        (Writer("compile one.onnx --json -o OUT"), "memory"),
        (Writer("verify one.onnx --threads 2 --json --report OUT"), "mappings"),
        (Writer("verify one.onnx --threads 2 --json --report OUT"), "threads"),
        (Writer("eval one.onnx --data x.npy --labels y.npy --threads 2 --json --predictions OUT"), "threads"),
    ],
    indirect=["bed"],
    ids=lambda value: value if isinstance(value, str) else value.words.split()[0],
)
def test_a_lack_of_memory_or_threads_is_an_error(bed, calls):
    assert count_refusals(bed, calls, bed.rehearse(calls)) > 0


@pytest.mark.parametrize("bed", [Writer("compile one.onnx --json -o OUT")], indirect=True)
def test_a_lack_of_memory_while_linking_and_writing_is_an_error(bed):
    last = bed.rehearse("memory")[-1]
    assert count_refusals(bed, "memory", range(last - 2000, last, 1 if FULL else 50)) > 0


@SOME_WRITERS
def test_a_lack_of_memory_after_the_result_leaves_it_alone(bed, tmp_path):
    printed = tmp_path / "printed"
    with printed.open("w") as stdout:
        finished = bed.run("late memory", at=1, as_json=True, stdout=stdout)
    assert finished.returncode == bed.writer.status, finished.stderr
    assert "json_version" in json.loads(printed.read_text())
    assert not contents_of(bed.scratch)


@ARTEFACT
def test_a_crash_gives_an_error_in_json(bed):
    bed.write_old()
    finished = bed.run("changes", at=1, send=signal.SIGABRT, named=True, as_json=True)
    assert (finished.returncode, json.loads(finished.stdout)) == (3, {"error": "crashed"})
    bed.assert_untouched()
