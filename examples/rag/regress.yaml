# A retriever and a prompt together, called as your own function.
dataset: questions.yaml
input: question
target:
  type: python
  function: bot.py:answer
  depends_on: [handbook.md]  # with bot.py, all that its answers depend on
model: gpt-6-luna  # the judge
checks:
  - name: retrieved
    type: contains
    field: passage
    expected: "{{ source }}"
  - name: correct
    type: judge
    field: answer
    rubric: correctness
    reference: "{{ reference }}"
