"""Which saved results `make bench` puts into a page's tables."""

from benchmarks.results import Case, Journal, Result


def test_a_page_takes_the_results_of_one_build_in_one_precision(tmp_path):
    path = tmp_path / "results.jsonl"
    floats = [Case("resnet50", 1, "fp32"), Case("resnet50", 16, "fp32")]
    integers = [Case("resnet50", 1, "int8")]
    for build, cases in (("earlier", [Case("bert", 1, "fp32")]), ("this", integers), ("this", floats)):
        for case in cases:
            Journal(path, build).add(Result(case, case.name, "a CPU", 1.0, 1.0, []))

    journal = Journal(path, "this")
    assert [result.case for result in journal.results_in("fp32")] == floats
    assert [result.case for result in journal.results_in("int8")] == integers
