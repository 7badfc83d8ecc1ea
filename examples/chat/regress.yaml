# Open-ended replies with no expected answers: a judge compares each with the base's.
prompt: prompt.txt
dataset: messages.csv
input: message
model: gpt-6-luna
checks:
  - name: better
    type: pairwise
    rubric: Which reply helps the customer more, without promising what the shop has not offered?
    mean: {warn: 0.1, fail: 0.2}  # the share of cases lost, less the share won
