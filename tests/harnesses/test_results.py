"""Other tools' result files, as `regress compare` and the promptfoo harness read them."""

import json
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress.files.access import FolderFiles
from regress.harnesses.promptfoo import PromptfooHarness, find_config_files
from regress.harnesses.results import deepeval, inspect_ai, jsonl, junit, promptfoo
from regress.harnesses.results.rows import match_ids
from regress.records.case import CaseResult
from tests.support.project import ROOT, regress, texts


def recorded(tool):
    [path] = (ROOT / "tests/fixtures/results").glob(f"{tool}-*.json")
    return json.loads(path.read_text())


def outcomes(cases):
    return [[sample.passed for sample in case.samples] for case in cases]


def compare(folder, before, after, *flags, suffix="json"):
    for name, content in (("before", before), ("after", after)):
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / f"{name}.{suffix}").write_text(text, encoding="utf-8")
    return regress("compare", f"before.{suffix}", f"after.{suffix}", "--json", *flags, cwd=folder)


def test_a_promptfoo_case_is_one_test_under_one_prompt_and_one_provider():
    cases = promptfoo.read(recorded("promptfoo"))
    assert len({case.id for case in cases}) == 12
    assert cases[2].id == "refund · careful.yaml · openai:chat:model-a (2)"
    [failed, _] = [case for case in cases if not case.pass_rate]
    assert failed.slices == {"prompt": "careful.yaml", "provider": "openai:chat:model-a"}
    assert failed.values["question"] == "question 1"
    assert "Expected output to contain" in failed.samples[0].scores["contains"].reason


@pytest.mark.parametrize(
    ("error", "crashed"), [("API error: 503 Service Unavailable", None), ("TypeError: x", True)]
)
def test_a_promptfoo_error_is_no_failure(error, crashed):
    data = recorded("promptfoo")
    data["results"]["results"][0] |= {"success": False, "failureReason": 2, "error": error}
    [sample] = [s for case in promptfoo.read(data) for s in case.samples if not s.scored]
    assert (sample.crashed, sample.detail) == (crashed, error)


def test_deepevals_crashed_metric_is_an_error():
    data = recorded("deepeval")
    assert outcomes(deepeval.read(data)) == [[True], [False], [True], [None]]
    assert deepeval.read({"testRunData": data}) == deepeval.read(data)


def test_each_metric_and_each_scorer_is_a_check():
    def results(sample):
        return {name: score.passed for name, score in sample.scores.items()}

    failed = deepeval.read(recorded("deepeval"))[1].samples[0]
    assert results(failed) == {"Exact Match": False, "Short": True}
    data = recorded("inspect")
    scores = {"match": {"value": "C"}, "rubric": {"value": {"kind": 1, "brief": 0.2, "odd": "?"}}}
    data["samples"] = [data["samples"][0] | {"scores": scores}]
    [sample] = inspect_ai.read(data)[0].samples
    assert results(sample) == {"match": True, "rubric.kind": True, "rubric.brief": False}


def test_compare_finds_a_metric_that_broke_on_cases_that_already_failed(tmp_path):
    before, after = deepeval_file(range(8), range(8)), deepeval_file(range(8), range(8))
    for row in after["testCases"]:
        row["metricsData"] = [metric | {"success": False} for metric in row["metricsData"]]
    result = compare(tmp_path, before, after)
    assert (result.code, "`Short`" in result["headline"]) == (1, True)
    assert result["checks"] == {
        "Exact Match": {"pass_rate": 0, "baseline_pass_rate": 0, "broken": []},
        "Short": {"pass_rate": 0, "baseline_pass_rate": 1, "broken": result["broken"]},
    }
    assert len(result["broken"]) == 8


def test_inspects_epochs_are_samples_of_one_case():
    assert outcomes(inspect_ai.read(recorded("inspect"))) == [[True] * 2, [False] * 2, [None] * 2]


@pytest.mark.parametrize(
    ("value", "passed"),
    [
        ("C", True),
        ("P", False),
        (0.8, True),
        (True, True),
        ({"a": "C", "b": 0}, False),
        ("?", None),
    ],
)
def test_an_inspect_value_of_any_form_is_read(value, passed):
    data = recorded("inspect")
    data["samples"] = [data["samples"][0] | {"scores": {"scorer": {"value": value}}}]
    assert outcomes(inspect_ai.read(data)) == [[passed]]


def promptfoo_file(order, failing):
    data = recorded("promptfoo")
    row = next(row for row in data["results"]["results"] if row["promptIdx"] == 0)
    data["results"]["results"] = [
        row
        | {"testIdx": at, "success": n not in failing}
        | {"testCase": {"vars": {"question": f"question {n}"}, "description": f"Row #{at + 1}"}}
        for at, n in enumerate(order)
    ]
    return data


def deepeval_file(order, failing):
    data = recorded("deepeval")
    data["testCases"] = [
        data["testCases"][n in failing] | {"name": f"test_case_{at}", "input": f"question {n}"}
        for at, n in enumerate(order)
    ]
    return data


def inspect_file(order, failing):
    data = recorded("inspect")
    data["samples"] = [
        data["samples"][n in failing] | {"id": at, "input": f"question {n}"}
        for at, n in enumerate(order)
    ]
    return data


@pytest.mark.parametrize("write", [promptfoo_file, deepeval_file, inspect_file])
def test_compare_pairs_cases_by_what_they_are(tmp_path, write):
    shuffled = random.Random(0).sample(range(30), 30)
    before = write(range(30), range(4))
    assert compare(tmp_path, before, write(shuffled, range(4)))["broken"] == []
    result = compare(tmp_path, before, write(shuffled, range(12)))
    assert (result.code, len(result["broken"]), result["pass_rate"]) == (1, 8, 0.6)
    assert result["p_value"] == pytest.approx(2**-8)
    assert ("passes when every scorer" in texts(result)) == (write is inspect_file)


def test_junit_as_pytest_writes_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        "def test_passes(): ...\n"
        "def test_fails(): assert 'no' == 'yes'\n"
        "def test_errs(missing): ...\n"
        "def test_skips(): pytest.skip()\n"
        "class TestMore:\n    def test_passes(self): ...\n"
    )
    subprocess.run([sys.executable, "-m", "pytest", "--junitxml=out.xml"], cwd=tmp_path)
    cases = junit.read((tmp_path / "out.xml").read_bytes(), "out.xml")
    assert outcomes(cases) == [[True], [False], [None], [], [True]]
    assert [case.id for case in cases[::4]] == [
        "test_it::test_passes",
        "test_it.TestMore::test_passes",
    ]
    assert "assert 'no' == 'yes'" in cases[1].samples[0].scores["assertions"].reason


def test_compare_gates_junit(tmp_path):
    def xml(failing):
        tests = (
            f"<testcase name='t{n}'>{'<failure/>' * (n < failing)}</testcase>" for n in range(20)
        )
        return f"\ufeff<?xml version='1.0'?>\r\n<testsuite>{''.join(tests)}</testsuite>"

    assert compare(tmp_path, xml(0), xml(6), suffix="xml")["broken"] == [f"t{n}" for n in range(6)]


@pytest.mark.parametrize(
    "rest", ["", "<testcase name='b'><skipped/></testcase>", "<testcase name='b' status='notrun'/>"]
)
def test_a_passing_case_that_the_later_file_leaves_out_is_a_warning(tmp_path, rest):
    xml = "<testsuite><testcase name='a'/>{}</testsuite>".format
    result = compare(tmp_path, xml("<testcase name='b'/>"), xml(rest), suffix="xml")
    assert (result["verdict"], "may hide a break: `b`" in texts(result)) == ("warn", True)


def test_junit_may_fail_a_test_by_its_status_alone():
    xml = b"<testsuite><testcase name='a' status='run'/><testcase name='b' status='FAILED'/>"
    assert outcomes(junit.read(xml + b"</testsuite>", "")) == [[True], [False]]


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        ({"results": {"results": [{}]}}, "json", "is not in the format that its tool writes"),
        ({"testCases": []}, "json", "holds no result"),
        ({"eval": {}, "status": "cancelled"}, "json", "did not finish"),
        ("PK", "eval", "inspect log convert"),
        ("<testsuite>", "xml", "is not valid XML"),
    ],
)
def test_a_file_that_cannot_be_compared_says_why(tmp_path, content, suffix, message):
    result = compare(tmp_path, content, content, suffix=suffix)
    assert result.code == 2
    assert message in result.err


@given(st.lists(st.tuples(st.text(min_size=1), st.booleans())))
def test_every_line_becomes_one_sample(rows):
    content = "\r\n".join(json.dumps({"id": i, "passed": p}, ensure_ascii=False) for i, p in rows)
    read = [(c.id, s.passed) for c in jsonl.read(content.encode(), "") for s in c.samples]
    assert sorted(read) == sorted(rows)


@given(*[st.lists(st.sampled_from("abcdef"), unique=True)] * 2)
def test_pairing_gives_like_cases_one_id_and_no_id_twice(old, new):
    before, after = (
        [CaseResult(id=f"case{at}", fingerprint=what) for at, what in enumerate(side)]
        for side in (old, new)
    )
    ids = {case.fingerprint: case.id for case in match_ids(before, after)}
    assert len(set(ids.values())) == len(old)
    assert all(ids.get(case.fingerprint, case.id) == case.id for case in after)


@pytest.mark.parametrize(
    ("config", "named", "is_complete"),
    [
        ("prompts: [file://a.txt]\ntests: tests.yaml", ["a.txt", "tests.yaml", "b.txt"], True),
        ("prompts: ['*.txt']\noutputPath: tests.yaml", ["a.txt", "b.txt"], True),
        ("providers: [{id: 'openai:m', config: {apiBaseUrl: 'http://h/v1'}}]", [], True),
        ("providers: ['file://bot.py:answer']", ["bot.py"], False),
        ("providers: ['exec: ./bot']", [], False),
        ("providers: [{id: https, config: {}}]", [], False),
        ("tests: https://sheets.example.test/1", [], False),
        ("prompts: ['{{ env.PROMPT }}']", [], False),
        ("prompts: [file://generated.txt]", [], False),
    ],
)
def test_a_promptfoo_config_is_skipped_only_if_all_its_files_are_known(
    tmp_path, config, named, is_complete
):
    files = {"a.txt": "", "b.txt": "", "bot.py": "", "tests.yaml": "- vars: {x: 'file://b.txt'}"}
    for name, text in (files | {"config.yaml": config}).items():
        (tmp_path / name).write_text(text)
    found = find_config_files(FolderFiles(tmp_path), "config.yaml")
    assert found == (["config.yaml", *named], is_complete)


def test_a_promptfoo_config_runs_unedited_with_telemetry_and_the_cache_off(project):
    [replayed] = (ROOT / "tests/fixtures/results").glob("promptfoo-*.json")
    project.write("promptfooconfig.yaml", "prompts: [Answer.]\nproviders: [echo]\n")
    project.write(
        "node_modules/.bin/promptfoo",
        f'#!/bin/sh\necho "$@" $PROMPTFOO_DISABLE_TELEMETRY$PROMPTFOO_DISABLE_SHARING > given\n'
        f'for last; do :; done\ncp "{replayed}" "$last"\nexit 100\n',
    )
    (project.folder / "node_modules/.bin/promptfoo").chmod(0o755)
    project.env["PATH"] = "/usr/bin:/bin"
    result = project.run("--config", "promptfooconfig.yaml")
    assert (result.code, result["cases"], result["pass_rate"]) == (0, 12, pytest.approx(10 / 12))
    assert {"--no-cache", "--no-share", "11"} <= set((project.folder / "given").read_text().split())


def suite_of(name, *tests, count=None):
    counted = f" tests='{count}'" if count else ""
    cases = (f"<testcase name='t' classname='c'>{test}</testcase>" for test in tests)
    return f"<testsuite name='{name}'{counted}>{''.join(cases)}</testsuite>"


@pytest.mark.parametrize(
    ("suites", "found"),
    [
        ([suite_of("a", "", "", "<failure/>", count=1)], {"t": [False]}),
        ([suite_of("a", "", "", count=1)], {"t": [True]}),
        ([suite_of("a", "", "<failure/>", count=2)], {"t": [True, False]}),
        ([suite_of("a", ""), suite_of("a", "<failure/>")], {"t": [True, False]}),
        ([suite_of("a", ""), suite_of("b", "<failure/>")], {"a::c::t": [True], "b::c::t": [False]}),
    ],
)
def test_junit_tells_reruns_repeats_and_namesakes_apart(suites, found):
    cases = junit.read(f"<testsuites>{''.join(suites)}</testsuites>".encode(), "")
    assert dict(zip((case.id for case in cases), outcomes(cases), strict=True)) == found


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        ("<testsuite name='b'><failure>No module x</failure></testsuite>", "No module x"),
        ("<testsuite name='b' tests='0' errors='2'/>", "counts an error"),
    ],
)
def test_a_junit_suite_that_could_not_run_is_no_pass(tmp_path, broken, words):
    before, after = (f"<testsuites>{suite_of('a', '')}{rest}</testsuites>" for rest in ("", broken))
    result = compare(tmp_path, before, after, suffix="xml")
    assert (result.code, "'b' could not run" in result.err, words in result.err) == (2, True, True)


def test_an_odd_score_or_a_shared_id_costs_no_other_result():
    lines = [
        {"id": "a", "passed": True, "score": float("inf"), "latency_ms": float("nan")},
        {"id": "b", "passed": False, "score": "n/a"},
        {"id": "c", "passed": False, "score": float("nan")},
        {"id": "d", "passed": True, "input": "one"},
        {"id": "d", "passed": False, "input": "two"},
    ]
    cases = jsonl.read("\n".join(map(json.dumps, lines)).encode(), "")
    assert outcomes(cases) == [[True], [False], [None], [True], [False]]


def test_a_deepeval_score_of_nan_is_no_regression(tmp_path):
    before, after = deepeval_file(range(10), ()), deepeval_file(range(10), ())
    for row in after["testCases"]:
        lost = {"score": float("nan"), "success": False}
        row |= {
            "success": False,
            "metricsData": [row["metricsData"][0] | lost, *row["metricsData"][1:]],
        }
    assert compare(tmp_path, before, after)["verdict"] == "error"


@pytest.mark.parametrize(
    ("words", "verdict"), [(("PASS", "fail"), "fail"), (("hot", "cold"), "warn")]
)
def test_an_inspect_scorer_that_gives_words_is_not_passed_over(tmp_path, words, verdict):
    files = [inspect_file(range(10), ()) for _ in words]
    for data, word in zip(files, words, strict=True):
        for row in data["samples"]:
            row["scores"] = row["scores"] | {"tone": {"value": word}}
    assert compare(tmp_path, *files)["verdict"] == verdict


def test_a_provider_that_does_not_load_has_promptfoos_own_error(tmp_path):
    launch = SimpleNamespace(results=tmp_path / "out", log=tmp_path / "log", root=tmp_path)
    data = promptfoo_file([0], ())
    error = "Error: Python worker exited before becoming ready (exit code 1)"
    data["results"]["results"][0] |= {"success": False, "failureReason": 2, "error": error}
    (tmp_path / "out.json").write_text(json.dumps(data))
    launch.log.write_text(f"Python worker stderr: ERROR: No such file: '{tmp_path}/bot.py'\n")
    [case] = PromptfooHarness(type="promptfoo").read(launch)
    assert (case.samples[0].crashed, case.samples[0].detail) == (True, "No such file: 'bot.py'")
