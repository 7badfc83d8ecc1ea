# An agent, unedited. `observe` shows its tool calls and cost, and lets --model replace its model.
dataset: messages.yaml
input: message
target:
  type: python
  function: desk.py:answer
  observe: true
checks:
  - name: calls
    type: tool_call
    tool: "{{ tool }}"
    arguments: {order: "{{ order }}"}
  - name: holds_back
    type: tool_call
    tool: "{{ wrong_tool }}"
    negate: true
  - name: says
    type: contains
    expected: "{{ phrase }}"
gate:
  cost_rise: 0.25
