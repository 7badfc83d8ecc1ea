version_id: 01-name-the-issue
description: Ask for the customer's issue rather than any issue.
system_prompt: |-
  Classify the customer support email as billing, technical, account or general, summarize the customer's issue in one sentence, and give your confidence from 0 to 1.
few_shot_examples: []
