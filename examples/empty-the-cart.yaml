appId: com.example.shop
name: Fill the cart and empty it
---
- launchApp:
    clearState: true
- tapOn: Browse as guest
- evalScript: ${output.added = 0}
- repeat:
    times: 3
    commands:
      - tapOn:
          text: Add
          index: ${output.added++}
- tapOn: Cart (3)
- repeat:
    times: ${output.added}
    commands:
      - tapOn: Remove
- assertVisible: Your cart is empty
