name: LLM regression detector
description: Tests a prompt change on your cases, fails on a real regression, and names the line that caused it.
branding:
  icon: trending-down
  color: orange
inputs:
  config:
    description: The suite file, relative to the repository. For many suites, a glob, or a path or glob on each line.
    default: regress.yaml
  name:
    description: A name in place of the suite's. Jobs that run one suite on different models need one each. With many suites, it goes before each one's name.
  prompt:
    description: A prompt file to use in place of the suite's, relative to the repository.
  model:
    description: A model to use in place of the suite's.
  judge_model:
    description: A model to use for every judge and pairwise check.
  openai_api_key:
    description: The endpoint's key. A local server needs none.
  openai_base_url:
    description: The endpoint's address, unless the suite has a base_url. By default, OpenAI.
  github_token:
    description: The token for storing runs and commenting on the pull request.
    default: ${{ github.token }}
  slack_webhook_url:
    description: An incoming webhook to alert on a warning, a regression or an error.
  data_branch:
    description: The branch that holds the runs. It is created on first use.
    default: regress-data
  baseline_run:
    description: The id of a stored run to compare with, in place of the base branch.
  fail_on:
    description: The mildest verdict that fails the step (fail, warn or never). Errors always fail it.
    default: fail
  fail_if_not_evaluated:
    description: Fail a change from a fork or Dependabot until it has been evaluated.
    default: "true"
  comment:
    description: Keep a comment on the pull request.
    default: "true"
  dashboard_url:
    description: Your deployed dashboard, for links straight to the comparison.
  shard:
    description: One part of a suite split over a matrix, such as 2/8, or merge to join them.
  accept:
    description: Accept a drop as the new baseline. Meant for a manual run.
    default: "false"
  pull_request:
    description: In a manual run, a fork's pull request and the commit to evaluate as data, as 12@SHA.
outputs:
  verdict:
    description: One of pass, warn, fail, error, skipped and not_evaluated. Of many suites, the worst.
  pass_rate:
    description: The share of samples that passed, as a fraction. Empty if nothing ran.
  delta:
    description: The best estimate of the change in pass rate. Negative is worse.
  run_id:
    description: The stored run's id.
  report_path:
    description: The path of report.html in the workspace. junit.xml and chart.png are beside it.
  fix_path:
    description: The path of a patch that undoes the guilty edits, for git apply. Empty if there is none.
  suites:
    description: With many suites, a JSON list of each one's config, name and outputs.
runs:
  using: docker
  image: Dockerfile
