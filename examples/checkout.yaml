appId: com.example.shop
name: Buy a lamp
tags: [smoke]
---
- runFlow: parts/sign-in.yaml
- scrollUntilVisible:
    element: Teal lamp
- tapOn: Teal lamp
- copyTextFrom:
    id: price
- tapOn: Add to cart
- assertVisible: Added Teal lamp
- back
- tapOn:
    id: cart
- assertVisible: Total ${maestro.copiedText}
- tapOn: Checkout
- tapOn: Place order
- assertVisible: Order placed
- assertRequest:
    method: POST
    url: /orders
    status: 201
