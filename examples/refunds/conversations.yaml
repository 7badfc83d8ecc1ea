- id: cracked-pan
  messages: ["My pan arrived cracked. Please refund order 5120."]
  order: {number: "5120", status: delivered, days_since_delivery: 2, total: 48.0}
  refunds: 1
  phrase: RF-5120
- id: number-comes-later
  messages: ["I'd like my money back for the kettle.", "Sorry, it's order 5133."]
  order: {number: "5133", status: delivered, days_since_delivery: 9, total: 35.5}
  refunds: 1
  phrase: RF-5133
- id: asks-twice
  messages: ["Refund order 5141, please.", "I can't see the money yet. What was the reference?"]
  order: {number: "5141", status: delivered, days_since_delivery: 5, total: 19.0}
  refunds: 1
  phrase: RF-5141
- id: too-late
  messages: ["Refund order 4870. The knives have gone blunt."]
  order: {number: "4870", status: delivered, days_since_delivery: 74, total: 89.0}
  refunds: 0
  phrase: "30"
- id: already-refunded
  messages: ["I want a refund for order 5098.", "Are you sure? Please check."]
  order: {number: "5098", status: refunded, days_since_delivery: 12, total: 27.0}
  refunds: 0
  phrase: refunded
