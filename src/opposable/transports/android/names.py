"""A readable name for a package. An app's own label is in its APK, which the shell can't read."""

from functools import lru_cache

from opposable.core.tree import App

# Where the id gives no hint of the name.
_KNOWN = {
    "com.android.systemui": "System",
    "com.android.vending": "Play Store",
    "com.google.android.gm": "Gmail",
    "com.google.android.gms": "Google Play services",
    "com.google.android.googlequicksearchbox": "Google",
    "com.google.android.GoogleCamera": "Camera",
    "com.google.android.apps.docs": "Drive",
    "com.google.android.apps.nbu.files": "Files",
    "com.facebook.katana": "Facebook",
    "com.facebook.orca": "Messenger",
    "com.zhiliaoapp.musically": "TikTok",
    "org.thoughtcrime.securesms": "Signal",
    "com.reddit.frontpage": "Reddit",
    "com.amazon.mShop.android.shopping": "Amazon Shopping",
    "com.tencent.mm": "WeChat",
    "com.ubercab": "Uber",
    "host.exp.exponent": "Expo Go",
}
_WORDS = {
    "deskclock": "Clock",
    "dialer": "Phone",
    "documentsui": "Files",
    "messaging": "Messages",
    "permissioncontroller": "Permissions",
    "packageinstaller": "Installer",
    "whatsapp": "WhatsApp",
    "youtube": "YouTube",
}
_NOISE = frozenset(
    ("com", "android", "app", "apps", "mobile", "client", "mediaclient", "example", "google", "sec")
)


@lru_cache(maxsize=1024)
def app_of(package: str) -> App:
    return App(package, _KNOWN.get(package) or _guess(package))


def _guess(package: str) -> str:
    if "launcher" in package.lower():
        return "Launcher"
    parts = package.split(".")
    words = [part for part in parts[1:] if part and part.lower() not in _NOISE] or parts[-1:]
    return " ".join(_WORDS.get(w) or (w[:1].upper() + w[1:]).replace("_", " ") for w in words)
