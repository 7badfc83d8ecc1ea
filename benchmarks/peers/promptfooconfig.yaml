# The same work as the other peers: one model call and one judge call a case.
prompts:
  - '[{"role": "system", "content": "Answer."}, {"role": "user", "content": {{ question | dump }} }]'
providers:
  - openai:chat:gpt-4o-mini
tests: file://tests.json
defaultTest:
  options:
    provider: openai:chat:gpt-4o-mini
  assert:
    - {type: equals, value: "{{ expected }}", transform: JSON.parse(output).label}
    - {type: llm-rubric, value: It is on point., transform: JSON.parse(output).summary}
