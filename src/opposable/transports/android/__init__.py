"""Android phones and emulators, over adb."""
