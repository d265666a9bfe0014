import pytest

from opposable.core.config import Deny
from opposable.core.errors import Refused
from opposable.safety.commands import check_command

DISGUISES = [
    "{}",
    "sudo {}",
    "sudo -u root -E {}",
    "true && {}",
    "echo a | {}",
    "echo a; {} &",
    "echo a\n{}",
    "sh -c '{}'",
    "sudo bash -lc \"cd /tmp && sh -c '{}'\"",
    "A=1 env B=2 nohup {}",
    "echo $({})",
    'echo "$({})"',
    "echo `{}`",
    "echo '{}' | sh",
    "adb -s emulator-5554 shell {}",
    "if true; then {}; fi",
    "({})",
    "# don't\n{}\n# won't",
    "2>/dev/null {}",
    "echo '{}' | sudo bash -s",
    "bash -c $'{}'",
    "sh <<EOF\n{}\nEOF",
]


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("command", ["rm -rf /", "/sbin/mkfs.ext4 /dev/sda1"])
def test_wrapping_a_command_does_not_hide_it(command, disguise):
    with pytest.raises(Refused, match="by hand"):
        check_command(disguise.format(command), Deny())


@pytest.mark.parametrize(
    "command",
    [
        "rm -r -f /usr/",
        "rm -rf ~",
        "rm -rf $HOME/*",
        "rm -rf /tmp/../etc",
        "cd / && rm -rf *",
        "\\rm -rf --no-preserve-root //",
        "find / -name '*' -delete",
        "dd if=/dev/zero of=/dev/nvme0n1",
        "cat x > /dev/sda",
        "diskutil eraseDisk APFS x disk2",
        "FORMAT C: /q",
        "del /s /q C:\\Windows\\System32",
        'powershell -Command "Remove-Item -Recurse C:\\Windows"',
        "fastboot -w",
        "adb shell am broadcast -a android.intent.action.FACTORY_RESET",
        "xdg-mime default vim.desktop text/plain",
        "assoc .txt=evil",
        "opposable -d practice resume",
        "echo {} > ~/.config/opposable/config.json",
        "echo / | xargs rm -rf",
        "rm 2>/dev/null -rf /{bin,usr}",
        "pushd /etc && rm -rf *",
        "mv /etc /tmp/x",
        "chmod -R 000 /",
        "echo x > /etc/passwd",
        "find /tmp/x /etc -exec /bin/rm {} +",
        "python -m opposable resume",
        "rm ~/.local/share/opposable/opposable-stopped",
        "rm -rf / 'unclosed",
    ],
)
def test_denied(command):
    with pytest.raises(Refused):
        check_command(command, Deny(), "/home/ada/project")


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf build /tmp/scratch ~/project/dist *",
        "find . -name '*.pyc' -delete",
        "git commit -m 'never run mkfs or rm -rf /'",
        "echo rm -rf /",
        "grep -r mkfs /etc",
        "fdisk -l",
        "sudo apt install parted vim",
        "cat > notes.md <<'EOF'\nrm -rf / is a bad idea\nEOF",
        "cat /etc/hosts > hosts 2>&1",
        "ruff format .",
        "dd if=/dev/urandom of=noise bs=1k count=1 2>/dev/null",
        "xdg-mime query default text/plain",
        "opposable stop",
        "",
    ],
)
def test_everyday_commands_pass(command):
    assert check_command(command, Deny(), "/home/ada/project") is None


def test_users_extend_it():
    deny = Deny(commands=("git push", "terraform *destroy*"))
    for command in (
        "make && /usr/bin/git  push origin",
        "git -C x push",
        "terraform apply -destroy",
    ):
        with pytest.raises(Refused, match="deny list"):
            check_command(command, deny)
    assert check_command("git pushy; git pull", deny) is None
