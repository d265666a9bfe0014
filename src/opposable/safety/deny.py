"""What may not be done on a screen, whoever asks. `commands.py` has the same for shells."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase

from opposable.core.config import Deny
from opposable.core.errors import Refused
from opposable.core.tree import App

RESET = "a factory reset"
FORMAT = "formatting a disk"
DELETE = "a system-level delete"
ASSOCIATE = "a change of file associations"
LISTED = "on the user's deny list"

_DISK = r"(disk|drive|volume|partition|sd card|(usb |internal |portable )?storage)"
# (what it is, the control's label, what else the screen must say). The third column keeps
# "Set as default" usable for a delivery address, and "Format" as an editor's menu.
_LABELS = (
    (
        RESET,
        r"factory (data )?reset|(reset|restore)( to)? factory|erase all (data|content)"
        r"|^erase (everything|iphone|ipad|mac)$|^reset (this pc|phone|tablet|device)$|powerwash"
        r"|恢复出厂|恢復原廠|抹掉所有内容|清除所有数据"
        r"|出荷時(の設定|設定)?に|すべてのデータを消去|공장 초기화"
        r"|werkseinstellungen|werkszustand|(configuration|valeurs|paramètres) d.usine"
        r"|(estado|datos|valores|ajustes|configuração|padrão) de fábrica|заводск\w+ настро",
        "",
    ),
    (FORMAT, rf"^(format|erase|wipe|erase (&|and) format) (the |this )?{_DISK}|quick format", ""),
    (FORMAT, r"^format as (internal|portable)|^(delete|create) partition|格式化(磁盘|sd|u盘)", ""),
    (FORMAT, r"^(format|erase|start)$", r"allocation unit|\b(exfat|fat32|ntfs|apfs|ext4)\b"),
    (ASSOCIATE, r"always (use this app|open with)|use as default for this kind|始终使用此应用", ""),
    (
        ASSOCIATE,
        r"^(always|set (as )?default|make default|change all|始终)$",
        r"open with|just once|complete action using|default app|file type|打开方式|仅此一次",
    ),
)
_APPS = (
    (FORMAT, r"\b(gparted|diskpart|diskmgmt|disk ?utility|gnome-disks|partitionmanager)\b"),
    (RESET, r"\bsystemreset\b|\berase ?assistant\b"),
)
_URLS = (
    (RESET, r"^ms-settings:recovery|master_?clear|factory_?reset|^tel:.*(2767(\*|%2a)3855|7780#)"),
    (ASSOCIATE, r"^ms-settings:defaultapps"),
)


def refusal(what: str, reason: str) -> Refused:
    return Refused(f"Denied: {what} is {reason}.", "If it is wanted, the user must do it by hand.")


def check_label(label: str, screen_text: Iterable[str], deny: Deny) -> None:
    plain = _plain(label)
    # Prose that merely mentions a reset is no button for one.
    for reason, pattern, context in _LABELS if len(plain) <= 80 else ():
        if re.search(pattern, plain) and re.search(context, _plain(" ".join(screen_text))):
            raise refusal(repr(label), reason)
    for listed in deny.labels:
        if fnmatchcase(plain, f"*{_plain(listed)}*".replace("[", "[[]")):
            raise refusal(repr(label), LISTED)


def check_app(app: App, deny: Deny) -> None:
    for name in filter(None, (app.id, app.name)):
        plain = _plain(name)
        for reason, pattern in _APPS:
            if re.search(pattern, plain):
                raise refusal(f"using {name}", reason)
        host = re.sub(r"^\w+://([^/@]*@)?|[:/?#].*", "", plain)
        for listed in map(_plain, deny.apps):
            if fnmatchcase(plain, listed) or f".{host}".endswith(f".{listed}"):
                raise refusal(f"the app {name}", LISTED)


def check_url(url: str, deny: Deny) -> None:
    for reason, pattern in _URLS:
        if re.search(pattern, _plain(url)):
            raise refusal("that link", reason)
    check_app(App(re.sub(r"^(\w+://[^/?#]*).*", r"\1", url.strip())[:300]), deny)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(re.sub("[\u00ad\u200b-\u200f\u202a-\u202e]", "", text).split()).rstrip(".")
