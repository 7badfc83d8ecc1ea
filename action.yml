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
    description: A name to use in place of the suite's. If several jobs run one suite on different models, give each its own name. With many suites, it is put before each suite's name.
  prompt:
    description: A prompt file to use in place of the suite's, relative to the repository.
  model:
    description: A model to use in place of the suite's.
  judge_model:
    description: A model to use for every judge and pairwise check.
  openai_api_key:
    description: The API key for the model's provider. A local server needs none.
  openai_base_url:
    description: The address of an OpenAI-compatible API, used unless the suite has a base_url. By default, OpenAI's.
  github_token:
    description: The token for storing runs and commenting on the pull request.
    default: ${{ github.token }}
  slack_webhook_url:
    description: A Slack incoming webhook, which gets an alert on a warning, a regression or an error.
  data_branch:
    description: The branch that holds the runs. It is created on first use.
    default: regress-data
  baseline_run:
    description: The id of a stored run to compare with, in place of the base branch.
  fail_on:
    description: The mildest verdict that fails the step (fail, warn or never). Errors always fail it.
    default: fail
  fail_if_not_evaluated:
    description: Fail a pull request from a fork or from Dependabot, which gets no API key, until a maintainer has had it evaluated.
    default: "true"
  comment:
    description: Post the result as one comment on the pull request, and keep it up to date.
    default: "true"
  dashboard_url:
    description: The address of your deployed dashboard, so that comments and alerts can link to the comparison.
  shard:
    description: To split a suite over a matrix of jobs, the part that this job runs, such as 2/8. A last job with the value merge joins the parts.
  accept:
    description: Accept a drop as the new baseline. Meant for a manual run.
    default: "false"
  pull_request:
    description: In a manual run, the number and commit of a fork's pull request to evaluate, written as 12@SHA. Its prompt and cases are read, and its code is not run.
outputs:
  verdict:
    description: One of pass, warn, fail, error, skipped and not_evaluated. With many suites, it is the worst of them.
  pass_rate:
    description: The share of answers that passed, as a fraction. Empty if nothing ran.
  delta:
    description: The best estimate of the change in pass rate. Negative is worse.
  run_id:
    description: The stored run's id.
  report_path:
    description: The path of report.html in the workspace. junit.xml and chart.png are beside it.
  fix_path:
    description: The path of a patch that undoes the edits that caused the regression, for git apply. Empty if there is none.
  suites:
    description: With many suites, a JSON list of each one's config, name and outputs.
runs:
  using: docker
  image: Dockerfile
