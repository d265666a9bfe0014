appId: com.example.shop
env:
  EMAIL: ${EMAIL || "ada@example.com"}
  PASSWORD: ${PASSWORD || "correct-horse"}
---
- launchApp:
    clearState: true
- tapOn: Email
- inputText: ${EMAIL}
- tapOn: Password
- inputText: ${PASSWORD}
- pressKey: Enter
