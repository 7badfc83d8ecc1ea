# The example suite as it is recorded for `regress demo`, on a model small enough for two cores.
name: support-email
prompt: ../../prompts/v2.yaml
dataset: ../golden_dataset.json
input: input_email
model: google/flan-t5-large
base_url: http://127.0.0.1:8089/v1
params: {temperature: 0.2}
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
    # So small a judge needs the scale spelt out.
    rubric: How well does the answer match the input? 1 is unrelated, 5 is the same meaning.
    pass_score: 4
slices: [expected_category, difficulty]
gate: {warn: 0.03, fail: 0.08}
concurrency: 1  # so that a replay asks in the order that was recorded
timeout: 300
