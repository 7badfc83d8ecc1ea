version_id: 02-define-categories
description: Say what belongs in each category.
system_prompt: |-
  Classify the customer support email and summarize the customer's issue in one sentence.
  billing: charges, refunds, invoices and prices.
  technical: bugs, errors, outages and slowness.
  account: logins, passwords, profiles, permissions and personal data.
  general: feedback, company questions and anything else.
few_shot_examples: []
