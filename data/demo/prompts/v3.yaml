version_id: v3
description: Rewords the opening, and sets the categories out as a list.
system_prompt: |-
  Read the support email, pick its category, and sum up the customer's issue in one sentence.
  The categories are:
  - billing: payments, refunds, invoices and pricing.
  - technical: bugs, errors, outages and slowness.
  - account: logins, passwords, profiles, permissions and personal data.
  - general: feedback, questions about the company and everything else.
few_shot_examples:
  - input_email: My payment was declined but the money still left my card.
    category: billing
    summary: The customer was charged for a declined payment.
    confidence: 0.9
  - input_email: Oh great, videos freeze again. Just what I needed.
    category: technical
    summary: The customer's videos keep freezing.
    confidence: 0.8
  - input_email: how do i chnage my username
    category: account
    summary: The customer wants to change their username.
    confidence: 0.9
  - input_email: Do you sponsor community events?
    category: general
    summary: The customer asks about event sponsorship.
    confidence: 0.9
