# An agent that is only a prompt and its tools. regress plays the customer and answers the calls.
prompt: prompt.txt
dataset: conversations.yaml
turns: messages
model: gpt-6-luna
# This model takes tools together with reasoning only through Responses.
api: responses
tools: tools.yaml
tool_results:
  order_status: "{{ order }}"
  refund: {function: "tools.py:refund"}
checks:
  - {name: refunds, type: tool_call, tool: refund, after: order_status, times: "{{ refunds }}"}
  - {name: says, type: contains, expected: "{{ phrase }}"}
