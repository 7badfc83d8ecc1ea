version_id: 06-shorten-prompt
description: Save tokens by dropping the definitions and cutting summaries to a ticket title.
system_prompt: |-
  Classify the customer support email and summarize it as a ticket title of two or three words.
few_shot_examples:
  - input_email: My payment was declined but the money still left my card.
    category: billing
    summary: Payment issue
    confidence: 0.9
  - input_email: Oh great, videos freeze again. Just what I needed.
    category: technical
    summary: Video issue
    confidence: 0.8
  - input_email: how do i chnage my username
    category: account
    summary: Profile question
    confidence: 0.9
  - input_email: Do you sponsor community events?
    category: general
    summary: General question
    confidence: 0.9
