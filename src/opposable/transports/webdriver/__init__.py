"""What `ios` and `appium` share: the WebDriver client, gestures, and the iOS tree."""
