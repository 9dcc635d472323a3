"""The Java names that were released are still there, and what each release packed still runs."""

import zipfile

import numpy as np
import pytest
from frozen import assert_exact_scores, check_released, needs_x86
from frozen import samples as samples
from jvm import JAR, java, jdk_program, run


def test_public_names():
    with zipfile.ZipFile(JAR) as jar:
        files = [name for name in jar.namelist() if name.startswith("tenon/") and name.endswith(".class")]
    classes = [name.removesuffix(".class").replace("/", ".") for name in files]
    names, owner = [], None
    for line in run(jdk_program("javap"), "-protected", "-cp", JAR, *classes).splitlines():
        if line.endswith("{"):
            owner = next(word for word in line.split() if word in classes) if "public " in line else None
        if owner and line.lstrip().startswith(("public", "protected")):
            names.append(f"{owner}: {line.strip(' {;')}")
    check_released("java", names)


@needs_x86
@pytest.mark.usefixtures("samples")
def test_a_frozen_jar(tmp_path):
    java("-jar", JAR, "packed.jar", "--input", "image.npy", "--output-dir", tmp_path)
    assert_exact_scores(np.load(tmp_path / "output_0.npy"))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("tenon-model 19\nmore", "has version 19, and this library reads up to version 1; use the jar of a"),
        ("tenon-model\n", "the list of its contents is damaged"),
    ],
)
def test_a_newer_or_damaged_jar_is_refused(tmp_path, contents, message):
    with zipfile.ZipFile(tmp_path / "packed.jar", "w") as jar:
        jar.writestr("tenon/packed/contents", contents)
    assert message in java("-jar", JAR, tmp_path / "packed.jar", "--describe", status=2)
