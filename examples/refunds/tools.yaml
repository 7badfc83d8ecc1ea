- name: order_status
  description: Gives an order's status, its total, and the days since it was delivered.
  parameters:
    type: object
    properties: {order: {type: string}}
    required: [order]
- name: refund
  description: Pays an order's total back to the customer. This cannot be undone.
  parameters:
    type: object
    properties: {order: {type: string}}
    required: [order]
