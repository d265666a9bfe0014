"""The deny list for shell commands: a seat belt against slips, not a sandbox."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

from opposable.core.config import Deny
from opposable.core.errors import Refused
from opposable.safety.deny import ASSOCIATE, DELETE, FORMAT, LISTED, RESET, refusal

MAX_NESTING = 8

_SYSTEM = re.compile(
    r"/\*?|(~|\$\{?home\}?|%userprofile%|/root|/(home|users)(/[^/]+)?)(/\*)?"
    r"|/(bin|boot|dev|etc|lib\w*|proc|sbin|sys|usr|system|vendor|library|applications)(/.*)?"
    r"|/(var|opt|data|sdcard|storage|private)(/\*)?|/var/lib(/.*)?"
    r"|[a-z]:(/\*?(\.\*)?|/(windows|program files[^/]*|programdata)(/.*)?|/users(/[^/]+)?)?"
    r"|(%|\$env:)(systemroot|windir)%?(/.*)?"
)
_DEVICE = r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|block/|mapper/|md\d)"
_RULES = (
    (FORMAT, r"(mkfs|newfs)[\w.]*( |$)|(mke2fs|mkswap|wipefs|blkdiscard|diskpart)( |$)"),
    (FORMAT, r"(s|c|sg|g|f)disk (?!-l|--list)|parted (?!-l|--list)|format [a-z]:"),
    (FORMAT, r"(format-volume|clear-disk|initialize-disk)\b|diskutil (erase|zero|partition|ref)"),
    (FORMAT, rf"dd .*of={_DEVICE}|(shred|tee|>) (.* )?{_DEVICE}|cryptsetup .*luksformat"),
    (RESET, r"fastboot .*(-w|erase|format|unlock)\b|recovery .*--wipe|systemreset|sysprep"),
    (RESET, r"am broadcast .*(master_clear|factory_reset)|(xcrun )?simctl erase|cmd recovery wipe"),
    (RESET, r"cmd testharness enable|emulator .*-wipe-data"),
    (ASSOCIATE, r"xdg-mime default|xdg-settings set|gio mime \S+ \S|mimeopen -d|duti |setuserfta"),
    (ASSOCIATE, r"(assoc|ftype) \S+=|reg (add|delete) .*(hkcr|classes|fileexts)"),
    (ASSOCIATE, r"defaults write .*launchservices|(>|tee) .*mimeapps\.list"),
    (DELETE, r"reg delete (hklm|hkey_local_machine)"),
    ("for the user alone", r"(\S+ (-\S+ )*)?opposable (-\S+ )*resume\b|.*opposable-stopped"),
)
_DELETERS = frozenset(("rm", "rmdir", "rd", "del", "erase", "unlink", "shred", "remove-item", "ri"))
# These run another command, which may begin at any later word.
_WRAPPERS = frozenset(
    """sudo doas su pkexec runas env nohup nice ionice time timeout setsid stdbuf command builtin
    exec eval xargs watch busybox toybox chroot flock adb ssh sh bash zsh dash ksh fish cmd
    powershell pwsh start find if then else elif do while until ! { uv uvx pipx""".split()  # noqa: SIM905
)


def check_command(command: str, deny: Deny, folder: str = "") -> None:
    """`folder` is where it would run, which gives relative paths their meaning."""
    # Backslashes escape in a POSIX shell and divide paths in Windows' shells: read it both ways.
    for spelling in {command, command.replace("\\", "/")}:
        here = folder.replace("\\", "/").lower()
        for program, *arguments in _commands(spelling.lower(), 0):
            line = " ".join([program, *arguments])
            paths = [_path(here, word) for word in arguments if not word.startswith("-")]
            if program == "cd":
                here = paths[0] if paths else "~"
            deletes = program in _DELETERS or (
                program == "find" and not {"-delete", "rm"}.isdisjoint(arguments)
            )
            if deletes and any(map(_SYSTEM.fullmatch, paths[:1] if program == "find" else paths)):
                raise refusal(repr(line[:80]), DELETE)
            for reason, pattern in _RULES:
                if re.match(pattern, line):
                    raise refusal(repr(line[:80]), reason)
            for listed in deny.commands:
                if fnmatchcase(f"{line} ", f"{' '.join(listed.lower().split())} *"):
                    raise refusal(repr(line[:80]), LISTED)


def _path(folder: str, word: str) -> str:
    rooted = re.match(r"[/~$%]|[a-z]:", word)
    return re.sub("^//", "/", posixpath.normpath(word if rooted else posixpath.join(folder, word)))


def _commands(text: str, depth: int) -> Iterator[list[str]]:
    """Every simple command that `text` might run, each with its program's bare name first."""
    if depth > MAX_NESTING:
        raise Refused("That command is nested too deeply to check.", "Write it more plainly.")
    simples = list(_split(text))
    piped_to_shell = any(re.fullmatch(r"(.*/)?(ba|z|da)?sh", words[-1]) for words in simples)
    for words in simples:
        while len(words) > 1 and re.match(r"\w+=", words[0]):
            words = words[1:]
        wraps = _program(words[0]) in _WRAPPERS or piped_to_shell
        for start in range(min(len(words), 32) if wraps else 1):
            yield [_program(words[start]), *words[start + 1 :]]
        for word in words:
            if wraps and " " in word and word != text:
                yield from _commands(word, depth + 1)
            elif inner := re.search(r"(?:\$\(|`)(.+)", word, re.S):
                yield from _commands(inner[1].replace("$(", ";"), depth + 1)


def _split(text: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(text.replace("\\\n", ""), posix=True, punctuation_chars=";&|()<>`\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # an unclosed quote: judge the words as they stand
        tokens = re.findall(r"[;&|()<>`\n]+|[^\s;&|()<>`'\"]+", text)
    words: list[str] = []
    for token in [*tokens, ";"]:
        if token and not token.strip(";&|()<>`\n"):
            if words:
                yield words
            words = [">"] if ">" in token else []
        else:
            words.append(token)


def _program(word: str) -> str:
    return re.sub(r"\.(exe|com)$", "", word.rpartition("/")[2])
