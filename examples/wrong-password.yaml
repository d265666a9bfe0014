appId: com.example.shop
name: A wrong password is refused
tags: [smoke]
---
- runFlow:
    file: parts/sign-in.yaml
    env:
      PASSWORD: not-the-one
- assertVisible: Wrong password
- assertNotVisible: Products
- assertRequest:
    url: /login
    status: 401
