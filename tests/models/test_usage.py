"""Real shells complete, and man shows, what the program's help lists."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import HANG_SECONDS, ROOT, refusal, tenon

# Each loads the script, and has Ctrl-T show the line and clear it.
START = {
    "bash": (
        ["--norc", "--noprofile"],
        'source ../script; show() { echo "<<$READLINE_LINE>>"; READLINE_LINE=; }; '
        """bind -x '"\\C-t": show'""",
    ),
    "zsh": (
        ["-f"],
        "mv ../script ../_tenon; fpath=(${PWD:h} $fpath); autoload compinit; compinit -u -D; "
        'bindkey -e; show() { print -r "<<$BUFFER>>"; BUFFER=; }; zle -N show; bindkey ^T show',
    ),
}

# What is typed before Tab, and the line after it.
LINES = {
    "ver": "verify",
    "--vers": "--version",
    "compile --no-wi": "compile --no-winograd",
    "compile --emit hp": "compile --emit hpvm-c",
    "compile --emit=hp": "compile --emit=hpvm-c",
    "compile --target nv": "compile --target nvdla",
    "compile --target plu": "compile --target plugin.so",
    "compile --cpu x86-64-v4": "compile --cpu x86-64-v4",
    "compile --json my": r"compile --json my\ model.onnx",
    "compile -o plu": "compile -o plugin.so",
    "compile --threads plu": "compile --threads plu",
    "compile --emit plu": "compile --emit plu",
    "compile --sui": "compile --sui",
    "test --suite con": "test --suite conformance",
    "run test --sui": "run test --sui",
    "run --output-dir res": "run --output-dir results/",
    "cc my": r"cc my\ model.onnx",
    "completion z": "completion zsh",
}


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def output_of(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    assert not finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def options():
    """Of each command, by its help."""
    commands = re.findall(r"(?m)^  (\w+)  ", tenon("--help").stdout)
    assert {"compile", "cc", "manual"} <= set(commands)
    # What follows `cc`'s own options is prose about a C compiler's.
    helps = {name: tenon(name, "--help").stdout.partition("As for a C compiler")[0] for name in commands}
    return {
        name: {word for words in re.findall(r"(?m)^  (-[\w,-]+)", text) for word in words.split(",")}
        for name, text in helps.items()
    }


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files/results").mkdir(parents=True)
    for name in ("my model.onnx", "plugin.so", "result.txt"):
        (tmp_path / "files" / name).touch()
    return tmp_path / "files"


def read_line(terminal):
    shown = b""
    while not (found := re.search(rb"<<(tenon .*)>>", shown)):
        assert select.select([terminal], [], [], HANG_SECONDS)[0], shown
        shown += os.read(terminal, 4096)
    return found[1].decode().removeprefix("tenon ").strip()


@pytest.mark.parametrize("shell", START)
def test_tab_completes(shell, folder):
    (folder.parent / "script").write_text(tenon("completion", shell).stdout)
    flags, start = START[shell]
    terminal, other_end = pty.openpty()
    settings = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "TERM": "dumb"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    command = ["setsid", "--ctty", program(shell), *flags, "-i"]
    with subprocess.Popen(command, cwd=folder, env=settings, **streams) as process:
        os.close(other_end)
        try:
            os.write(terminal, f"{start}; echo '<<'tenon ready'>>'\n".encode())
            assert read_line(terminal) == "ready"
            completed = {}
            for typed in LINES:
                os.write(terminal, f"tenon {typed}\t\x14".encode())
                completed[typed] = read_line(terminal)
        finally:
            process.kill()
            os.close(terminal)
    assert completed == LINES


def fish_offers(folder, lines):
    script = tenon("completion", "fish").stdout + "for line in $argv; complete -C $line; echo ===; end"
    command = [program("fish"), "--no-config", "-c", script, *(f"tenon {line}" for line in lines)]
    printed = output_of(*command, cwd=folder, env={"PATH": os.environ["PATH"], "HOME": str(folder.parent)})
    return [[line.partition("\t")[0] for line in part.splitlines()] for part in printed.split("===\n")[:-1]]


def test_fish_completes(folder):
    for (typed, line), offers in zip(LINES.items(), fish_offers(folder, LINES), strict=True):
        word = typed.rpartition(" ")[2]
        # It also offers what merely holds the letters.
        [offer] = [offer for offer in offers if offer.startswith(word)] or [word]
        assert typed.removesuffix(word) + offer.replace(" ", r"\ ") == line


def test_bash_offers_the_options_of_the_help(options):
    ask = """for name; do
      COMP_WORDS=(tenon "$name" -) COMP_CWORD=2
      _tenon tenon - "$name"
      echo "${COMPREPLY[@]}"
    done"""
    printed = output_of(program("bash"), "-c", tenon("completion", "bash").stdout + ask, "bash", *options)
    assert [set(line.split()) for line in printed.splitlines()] == list(options.values())


def test_another_shell_is_refused():
    assert "bash,zsh,fish" in refusal("completion", "csh")
    assert "SHELL" in refusal("completion")


def shown_by_man(page):
    settings = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "80"}
    return output_of(program("man"), "--warnings=w", "--local-file", "-", input=page, env=settings)


def test_the_manual_page_has_every_option_of_every_command(options):
    text = shown_by_man(tenon("manual").stdout)
    common, *sections = re.split(r"(?m)^   tenon (\w+).*\n", text.partition("COMMON OPTIONS")[2])
    assert sections[::2] == list(options)

    def entries(part):
        heads = re.findall(r"(?m)^ {7}(-[\w-]+(?:, -[\w-]+)*)", part)
        return {word for head in heads for word in head.split(", ")}

    for (name, expected), section in zip(options.items(), sections[1::2], strict=True):
        sentence = re.search(r"[^.]*common\s+options[^.]*\.", section)
        named = set(re.findall(r"-[\w-]+", sentence[0]))
        shared = named if "only" in sentence[0] else entries(common) - named
        assert entries(section[sentence.end() :]) | shared == expected, name
    assert "tenon compile model.onnx -o model.so --shape input=1x3x224x224" in text


def test_the_page_of_tenon_opt_has_no_warning():
    assert "--tn-simplify" in shown_by_man((ROOT / "tools/tenon-opt.1").read_text())
