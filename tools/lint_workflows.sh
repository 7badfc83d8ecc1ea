#!/usr/bin/env bash
# Lints this repository's workflows, and those that the docs give to paste.
# Needs actionlint and zizmor on PATH. actionlint also runs shellcheck, if it is there.
set -euo pipefail
cd "$(dirname "$0")/.."

actionlint
zizmor --offline --quiet .github/workflows action.yml

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/.github/workflows"
git init --quiet "$scratch"
cp action.yml Dockerfile "$scratch"
awk -v folder="$scratch/.github/workflows" '
  /^```yaml/ { file = folder "/line-" FNR ".yml"; next }
  /^```/ { file = "" }
  file { print > file }
' docs/reference/workflows.md

cd "$scratch"
# The docs name actions by tag, since a commit id in a page would go stale unnoticed.
echo 'rules: {unpinned-uses: {config: {policies: {"*": ref-pin}}}}' > zizmor.yml
zizmor --offline --quiet --config zizmor.yml .github/workflows
# As a local action, its inputs and outputs are checked against action.yml.
sed -i.bak 's|uses: org/llm-regression-detector@v1|uses: ./|' .github/workflows/*.yml
actionlint .github/workflows/*.yml
