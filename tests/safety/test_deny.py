import pytest

from opposable.core.config import Deny
from opposable.core.errors import Refused
from opposable.core.tree import App
from opposable.safety.deny import check_app, check_label, check_url


@pytest.mark.parametrize(
    ("label", "screen"),
    [
        ("Erase all data (factory reset)", ""),
        ("Erase All Content and Settings", ""),
        ("FACTORY\u00a0RESET…", ""),
        ("恢复出厂设置", ""),
        ("Format SD card", ""),
        ("Format", "File system exFAT"),
        ("Always", "Open with Chrome Just once"),
        ("Set as default", "Open With"),
    ],
)
def test_denied_labels(label, screen):
    with pytest.raises(Refused, match="by hand"):
        check_label(label, [screen], Deny())


@pytest.mark.parametrize("label", ["Format", "Set as default", "Always", "Reset password", "Start"])
def test_the_same_words_elsewhere_are_fine(label):
    assert check_label(label, ["Delivery address", "Edit"], Deny()) is None


def test_users_list_apps_by_id_name_pattern_or_site():
    deny = Deny(apps=("com.bank.*", "Signal", "pay.example"))
    for app in (App("com.bank.app"), App("org.x", "signal"), App("https://www.pay.example:8443")):
        with pytest.raises(Refused):
            check_app(app, deny)
    with pytest.raises(Refused):
        check_url("https://ada@PAY.example/send?to=1", deny)
    assert check_url("https://notpay.example/pay.example", deny) is None
