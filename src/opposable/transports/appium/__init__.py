"""Any Appium server or Selenium Grid, and the device clouds."""
