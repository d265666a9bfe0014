"""The device clouds, as data. `{name}` is filled from the config, or with the user and key."""

from typing import Any

from msgspec import Struct


class Provider(Struct, frozen=True):
    hub: str
    variables: dict[str, tuple[str, ...]]  # where `user` and `key` come from; the usual one first
    capabilities: dict[str, Any]  # an entry that is left empty is not sent
    needs: tuple[str, ...] = ("device",)
    region: str = ""  # the default


_DEVICE = {"appium:deviceName": "{device}", "appium:platformVersion": "{os_version}"}

PROVIDERS = {
    "browserstack": Provider(
        "https://hub-cloud.browserstack.com/wd/hub",
        {"user": ("BROWSERSTACK_USERNAME",), "key": ("BROWSERSTACK_ACCESS_KEY",)},
        _DEVICE
        | {
            "appium:app": "{app}",
            # Left to itself it may choose Appium 1.
            "bstack:options": {"appiumVersion": "2.19.0", "sessionName": "Opposable"},
        },
    ),
    "saucelabs": Provider(
        "https://ondemand.{region}.saucelabs.com/wd/hub",
        {"user": ("SAUCE_USERNAME",), "key": ("SAUCE_ACCESS_KEY",)},
        _DEVICE
        | {
            "appium:app": "{app}",
            "sauce:options": {"appiumVersion": "latest", "name": "Opposable"},
        },
        region="us-west-1",
    ),
    "lambdatest": Provider(
        "https://mobile-hub.lambdatest.com/wd/hub",
        {"user": ("LT_USERNAME",), "key": ("LT_ACCESS_KEY",)},
        {
            "lt:options": {
                "w3c": True,
                "isRealMobile": True,
                "devicelog": True,
                "appiumVersion": "latest",  # its default is 2.2.1, with drivers from 2023
                "platformName": "{platform}",
                "deviceName": "{device}",
                "platformVersion": "{os_version}",
                "app": "{app}",
                "name": "Opposable",
            }
        },
        needs=("device", "os_version"),
    ),
    "perfecto": Provider(
        "https://{cloud}.perfectomobile.com/nexperience/perfectomobile/wd/hub",
        {"key": ("PERFECTO_SECURITY_TOKEN", "PERFECTO_TOKEN")},
        {
            "appium:platformVersion": "{os_version}",
            # Its deviceName is one phone's id.
            "perfecto:options": {
                "securityToken": "{key}",
                "model": "{device}",
                "app": "{app}",
                "appiumVersion": "latest",
            },
        },
        needs=("cloud",),
    ),
    "kobiton": Provider(
        "https://api.kobiton.com/wd/hub",
        {"user": ("KOBITON_USERNAME",), "key": ("KOBITON_API_KEY",)},
        _DEVICE
        | {"kobiton:app": "{app}", "kobiton:runtime": "appium", "kobiton:sessionName": "Opposable"},
    ),
    # It has no hub, and boto3 finds the credentials. The device and app are chosen in aws.py.
    "aws": Provider("", {}, {}, needs=("device", "project"), region="us-west-2"),
}
DOMAINS = (
    *(".browserstack.com", ".saucelabs.com", ".lambdatest.com", ".perfectomobile.com"),
    *(".kobiton.com", ".api.aws", ".amazonaws.com"),
)
