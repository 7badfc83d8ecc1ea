# yaml-language-server: $schema=regress/regress.schema.json
name: support-email
prompt: prompts/v2.yaml
dataset: data/golden_dataset.json
input: input_email
model: gpt-6-luna  # the endpoint is OPENAI_BASE_URL, else OpenAI
output:
  category: [billing, technical, account, general]
  summary: string
  confidence: number
checks:
  - name: category_match
    type: equals
    field: category
    expected: "{{ expected_category }}"
  - name: summary_relevance
    type: judge
    field: summary
    rubric: The summary names the customer's actual issue.
    pass_score: 3
slices: [expected_category, difficulty]
gate: {warn: 0.03, fail: 0.08}
concurrency: 10
