version_id: v1
description: Zero-shot, with one instruction.
system_prompt: |-
  Classify the customer support email as billing, technical, account or general, summarize the issue in one sentence, and give your confidence from 0 to 1.
few_shot_examples: []
