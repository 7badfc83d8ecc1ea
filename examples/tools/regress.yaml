# Does the model call the right tool, with the right arguments, and only when it should?
prompt: prompt.txt
dataset: requests.jsonl
input: request
model: gpt-6-luna
# This model takes tools together with reasoning only through Responses.
api: responses
tools:
  - name: get_forecast
    description: The weather forecast for a city.
    parameters:
      type: object
      properties: {city: {type: string}}
      required: [city]
  - name: set_timer
    description: Starts a timer.
    parameters:
      type: object
      properties: {minutes: {type: integer}}
      required: [minutes]
checks:
  - name: calls
    type: tool_call
    tool: "{{ tool }}"
    arguments: "{{ arguments }}"
  - name: holds_back
    type: tool_call
    tool: "{{ wrong_tool }}"
    negate: true
