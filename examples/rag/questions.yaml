- id: return-window
  question: How long do I have to return something?
  source: Returns.
  reference: 30 days, if it is unused.
- id: small-order
  question: What does shipping cost on a $20 order?
  source: Shipping.
  reference: $6.
- id: dropped-in-water
  question: I dropped it in water. Does the warranty help?
  source: Warranty.
  reference: No, water damage is not covered.
  must_pass: true
