"""Finds every simple command that a shell line might run. It errs towards finding too many."""

import re
import shlex
from collections.abc import Iterator

from opposable.core.errors import Refused

MAX_NESTING = 8
WRITE = ">"  # stands as the program of a redirection, whose one argument is the file

_SHELL = re.compile(r"(ba|z|da|k|fi)?sh|powershell|pwsh|cmd|xargs|ssh")
# These run another command, which may begin at any later word.
_WRAPPERS = frozenset(
    """sudo doas su pkexec runas env nohup nice ionice time timeout setsid stdbuf command builtin
    exec eval xargs watch busybox toybox chroot flock adb ssh sh bash zsh dash ksh fish cmd
    powershell pwsh start find if then else elif do while until ! { uv uvx pipx poetry npx trap
    script strace tmux screen""".split()  # noqa: SIM905
)
_HEREDOC = re.compile(r"^(.*)<<-?\s*(['\"]?)(\w+)\2(.*)\n((?:.*\n)*?)\s*\3$", re.M)
_OPERATORS = ";&|()<>`\n"


def commands(text: str, depth: int = 0) -> Iterator[list[str]]:
    """Each with its program's bare name first."""
    if depth > MAX_NESTING:
        raise Refused("That command is nested too deeply to check.", "Write it more plainly.")
    simples = list(_split(text))
    # What is piped to a shell or to xargs is code, or its arguments.
    fed = "|" in text and any(_SHELL.fullmatch(program(w)) for words in simples for w in words[:3])
    before: list[str] = []
    for words in simples:
        while len(words) > 1 and re.match(r"\w+=", words[0]):
            words = words[1:]
        name = program(words[0])
        piped, before = before, words[1:]
        if name == "xargs":
            words = words + piped
        wraps = name in _WRAPPERS or fed
        for start in range(min(len(words), 32) if wraps else 1):
            yield [program(words[start]), *words[start + 1 :]]
        for word in words:
            if wraps and " " in word and word != text:
                yield from commands(word, depth + 1)
            elif inner := re.search(r"(?:\$\(|`)(.+)", word, re.S):
                yield from commands(inner[1].replace("$(", ";"), depth + 1)


def program(word: str) -> str:
    return re.sub(r"\.(exe|com)$", "", word.rpartition("/")[2])


def _split(text: str) -> Iterator[list[str]]:
    text = _HEREDOC.sub(_less_document, text.replace("\\\n", ""))
    text = re.sub(r"(?m)^\s*#.*|\s#[^\"\n]*$|(?<!\S)\d(?=[<>])|\$(?=')", "", text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # an unclosed quote: judge the words as they stand
        tokens = re.findall(r"[;&|()<>`\n]+|[^\s;&|()<>`'\"]+", text)
    words: list[str] = []
    writing = False
    for token in [*tokens, ";"]:
        if token and not token.strip(_OPERATORS):
            writing = token.endswith((">", ">&"))
            if words and not (writing and token.strip("&>") == ""):
                yield words
                words = []
        elif writing:
            writing = False
            yield [WRITE, token]
        else:
            words.append(token)


def _less_document(heredoc: re.Match[str]) -> str:
    """A here-document is text, unless a shell reads it or it holds a substitution."""
    line = heredoc[1] + heredoc[4]
    runs = any(_SHELL.fullmatch(program(word)) for word in re.split(r"[\s|;&]+", line))
    expands = not heredoc[2] and re.search(r"\$\(|`", heredoc[5])
    return f"{line}\n{heredoc[5]}" if runs or expands else line
