# Fields pulled out of free text, held to a schema.
prompt: prompt.txt
dataset: orders.csv
input: message
model: gpt-6-luna
output_schema: order.schema.json
checks:
  - type: equals
    field: item
    expected: "{{ item }}"
  - type: number
    field: quantity
    expected: "{{ quantity }}"
  - type: equals
    field: coupon
    expected: "{{ coupon }}"  # skipped where the cell is empty
