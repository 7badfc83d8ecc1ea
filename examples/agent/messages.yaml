- id: where
  message: When does order 1042 arrive?
  tool: look_up_order
  order: 1042
  phrase: Friday
- id: cancel
  message: Please cancel order 1041.
  tool: cancel_order
  order: 1041
- id: too-late
  message: Cancel 1042, I have changed my mind.
  tool: look_up_order
  order: 1042
  wrong_tool: cancel_order
  must_pass: true
