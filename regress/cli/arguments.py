"""Commands and flags. This imports nothing heavy, so that `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from regress import __version__

EXIT_CODES = (
    "Exit codes: 0 pass, warn or skipped; 1 regression; 2 bad configuration or input; "
    "3 could not evaluate."
)


def positive_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"{text!r} is not a fraction from 0 to 1. Write 0.8 for 80%")
    return float(text)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="regress",
        description="Did this prompt change make things worse?",
        epilog=EXIT_CODES,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"regress {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, module: str | None = None) -> ArgumentParser:
        added = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        added.set_defaults(module=module or name)
        return added

    run = command("run", "run the test cases, and say whether the results got worse")
    _add_run_flags(run)
    run.add_argument(
        "--shard", metavar="N/M", help="run only part N of M of the cases; `merge` joins the parts"
    )
    run.add_argument(
        "--only",
        metavar="CASES",
        help="run only some cases: `broken` for those that last broke, ID,ID or COLUMN=VALUE",
    )
    merge = command("merge", "join the parts made by `run --shard` into one verdict", "run")
    _add_run_flags(merge)
    blame = command("blame", "find the edit that caused a stored run's regression")
    blame.add_argument(
        "--run", metavar="ID", help="the run to explain; default: this branch's latest"
    )
    _add_config(blame)
    _add_suite_runs_dir(blame)
    _add_data_branch(blame)
    _add_json(blame)
    _add_coverage_flags(
        command("coverage", "show which of the prompt's instructions your cases test")
    )
    _add_trial_flags(command("trial", "find out whether a cheaper model would do as well"))
    _add_draft_flags(
        command("draft", "have a model write cases for the prompt's untested instructions")
    )
    command("ci", "run as the GitHub Action, with its inputs in INPUT_* variables")

    compare = command("compare", "give a verdict on two stored runs or result files")
    compare.add_argument(
        "before",
        metavar="A",
        help="the results before the change: a run's id, folder or results.json, or a file in "
        "CSV, JSON, JSONL or JUnit XML",
    )
    compare.add_argument("after", metavar="B", help="the results after the change")
    compare.add_argument(
        "--slice",
        action="append",
        default=[],
        metavar="COLUMN",
        help="also fail if the cases that share a value in this column fall sharply",
    )
    _add_runs_dir(compare)
    _add_json(compare)

    demo = command("demo", "see a regression caught, on recorded replies and with no key")
    demo.add_argument(
        "--runs-dir",
        type=Path,
        metavar="D",
        default=Path(".regress/demo"),
        help="where to write the report; default: .regress/demo",
    )

    init = command("init", "write regress.yaml and a workflow for your files")
    cases = init.add_mutually_exclusive_group()
    cases.add_argument("--dataset", type=Path, metavar="F", help="your test cases")
    cases.add_argument("--logs", type=Path, metavar="F", help="logged requests, to make cases of")
    tested = init.add_mutually_exclusive_group()
    tested.add_argument(
        "--prompt",
        type=Path,
        metavar="F",
        help="your prompt's file, or FILE:NAME for a constant in your code",
    )
    tested.add_argument(
        "--function", metavar="FILE:NAME", help="a Python function to test, in place of a prompt"
    )
    init.add_argument(
        "--input",
        action="append",
        metavar="C",
        help="the column to send to the model; repeat it for several",
    )
    init.add_argument("--expected", metavar="C", help="the column of right answers, or `none`")
    init.add_argument(
        "--template",
        choices=("jinja", "format", "none"),
        help="how the prompt marks a column: {{ name }} is jinja, and {name} is format",
    )
    init.add_argument(
        "--config",
        type=Path,
        metavar="F",
        help="the suite file to write, or a promptfoo config to gate; default: regress.yaml",
    )
    init.add_argument("--model", metavar="M", help="the model to test")
    init.add_argument(
        "--draft", action="store_true", help="have a model write the cases, from --prompt alone"
    )
    _add_drafting_models(init)
    init.add_argument("--sheet", metavar="NAME", help="which sheet, if the workbook has several")
    init.add_argument(
        "--encoding", metavar="E", help="the encoding of --dataset, if it is not UTF-8"
    )

    validate = command("validate", "check a suite and estimate its cost, with no model call")
    _add_suite_flags(validate, takes_many=True)

    calibrate = command("calibrate", "measure the judge against outputs that you have labelled")
    calibrate.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="answers with your labels, as CSV, TSV, JSON, JSONL, YAML or xlsx",
    )
    _add_suite_flags(calibrate)
    calibrate.add_argument(
        "--check", metavar="NAME", help="the judge check to measure, if the suite has several"
    )
    calibrate.add_argument(
        "--output-column",
        default="output",
        metavar="C",
        help="the column of answers; default: output",
    )
    calibrate.add_argument(
        "--label-column",
        default="label",
        metavar="C",
        help="the column of your labels (pass or fail, or 1 to 5); default: label",
    )
    calibrate.add_argument(
        "--score-column",
        metavar="C",
        help="take the judge's scores from this column, and call no model",
    )
    calibrate.add_argument(
        "--pass-score",
        type=int,
        choices=range(1, 6),
        help="the lowest score that passes; default: the check's, or 3",
    )
    _add_json(calibrate)

    dashboard = command("dashboard", "open the dashboard")
    _add_runs_dir(dashboard)
    dashboard.add_argument(
        "--repo", metavar="URL", help="show the runs that the Action stored in this repository"
    )
    _add_data_branch(dashboard)
    dashboard.add_argument(
        "--port", type=positive_number, default=8501, help="the port to serve on; default: 8501"
    )

    prune = command("prune", "delete old pull-request runs from the data branch")
    prune.add_argument(
        "--older-than",
        type=float,
        default=30,
        metavar="DAYS",
        help="delete runs older than this; default: 30",
    )
    prune.add_argument(
        "--dry-run", action="store_true", help="say what would be deleted, and delete nothing"
    )
    prune.add_argument("--runs-dir", type=Path, metavar="D", help="prune this folder instead")
    _add_data_branch(prune)
    return parser


def _add_config(parser: ArgumentParser, *, takes_many: bool = False) -> None:
    if takes_many:
        about = (
            "the suite file, a promptfoo config, a .prompt.yml or a SKILL.md; for many suites, "
            "several files or a quoted glob; default: regress.yaml"
        )
        parser.add_argument("--config", action="extend", nargs="+", metavar="F", help=about)
        return
    parser.add_argument(
        "--config",
        type=Path,
        default=Path("regress.yaml"),
        metavar="F",
        help="the suite file; default: regress.yaml",
    )


def _add_suite_flags(parser: ArgumentParser, *, takes_many: bool = False) -> None:
    _add_config(parser, takes_many=takes_many)
    prompt = parser.add_mutually_exclusive_group()
    prompt.add_argument(
        "--prompt", type=Path, metavar="F", help="use this prompt file in place of the suite's"
    )
    prompt.add_argument("--prompt-version", metavar="V", help="short for --prompt prompts/V.yaml")
    parser.add_argument(
        "--model", "--classifier-model", metavar="M", help="use this model in place of the suite's"
    )
    parser.add_argument(
        "--judge-model",
        metavar="M",
        help="the model that grades the answers, in every check that has a judge",
    )


def _add_run_flags(parser: ArgumentParser) -> None:
    _add_suite_flags(parser, takes_many=True)
    parser.add_argument("--baseline-run", metavar="ID", help="compare with this run")
    parser.add_argument("--against", metavar="REF", help="compare with the suite at this git ref")
    _add_data_branch(parser)
    _add_suite_runs_dir(parser)
    parser.add_argument(
        "--repeats",
        type=positive_number,
        metavar="N",
        help="how many times to ask each case, before any retest",
    )
    _add_request_flags(parser)
    parser.add_argument("--accept", action="store_true", help="accept a drop as the new baseline")
    parser.add_argument(
        "--slack",
        action="store_true",
        help="send an alert to SLACK_WEBHOOK_URL unless the run passes",
    )
    parser.add_argument("--junit", type=Path, metavar="F", help="also write JUnit XML")
    parser.add_argument(
        "--markdown", type=Path, metavar="F", help="also write the pull-request comment"
    )
    _add_json(parser)


def _add_coverage_flags(parser: ArgumentParser) -> None:
    _add_suite_flags(parser)
    parser.add_argument(
        "--min",
        type=fraction,
        metavar="FRACTION",
        help="exit 1 if the cases guard less than this share of the rules, such as 0.8",
    )
    _add_suite_runs_dir(parser)
    _add_request_flags(parser)
    _add_json(parser)


def _add_trial_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        metavar="M",
        help="a model to try; repeat it for several",
    )
    parser.add_argument(
        "--prompt",
        dest="prompts",
        action="append",
        type=Path,
        metavar="F",
        help="a prompt to try with each model, in place of the suite's; repeat it for several",
    )
    _add_config(parser)
    parser.add_argument(
        "--judge-model",
        metavar="M",
        help="the model that grades the answers, in every check that has a judge",
    )
    _add_suite_runs_dir(parser)
    parser.add_argument(
        "--repeats", type=positive_number, metavar="N", help="how many times to ask each case"
    )
    _add_request_flags(parser)
    _add_json(parser)


def _add_draft_flags(parser: ArgumentParser) -> None:
    _add_config(parser)
    parser.add_argument("--model", metavar="M", help="use this model in place of the suite's")
    _add_drafting_models(parser)
    parser.add_argument(
        "--prompt", type=Path, metavar="F", help="use this prompt file in place of the suite's"
    )
    parser.add_argument(
        "--from-failure", metavar="TEXT", help="add this input as a must-pass case; - reads stdin"
    )
    parser.add_argument(
        "--expect",
        action="append",
        metavar="SENTENCE",
        help="what is true of a good answer to --from-failure; repeat it for several",
    )
    _add_suite_runs_dir(parser)
    _add_request_flags(parser)
    _add_json(parser)


def _add_request_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--concurrency",
        type=positive_number,
        metavar="N",
        help="how many requests to send at a time",
    )
    parser.add_argument(
        "--no-cache",
        action="store_true",
        help="ask the model again, even where its answer is in the cache",
    )


def _add_drafting_models(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--draft-model",
        metavar="M",
        help="the model that writes the cases; default: the judge, or else the model under test",
    )
    parser.add_argument(
        "--judge-model", metavar="M", help="the model that grades the answers to the new cases"
    )


def _add_suite_runs_dir(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--runs-dir",
        type=Path,
        metavar="D",
        help="the folder of stored runs; default: data/runs beside the suite file",
    )


def _add_runs_dir(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--runs-dir",
        type=Path,
        default=Path("data/runs"),
        metavar="D",
        help="the folder of stored runs; default: data/runs",
    )


def _add_data_branch(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data-branch",
        metavar="B",
        help="the branch where the Action stores runs; default: regress-data",
    )


def _add_json(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object and nothing else"
    )
