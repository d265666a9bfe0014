"""Windows drops input sent to a program that runs as administrator, and reports success."""

import ctypes
import sys

_QUERY_LIMITED_INFORMATION = 0x1000
_TOKEN_QUERY = 0x8
_TOKEN_ELEVATION = 20


def out_of_reach(pid: int) -> bool:
    if sys.platform != "win32" or ctypes.windll.shell32.IsUserAnAdmin():
        return False
    else:  # noqa: RET505  (mypy reads this branch on Windows only)
        from ctypes import wintypes

        kernel, security = ctypes.WinDLL("kernel32"), ctypes.WinDLL("advapi32")
        kernel.OpenProcess.restype = wintypes.HANDLE
        process = wintypes.HANDLE(kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid))
        if not process:
            return False
        token, elevated, size = wintypes.HANDLE(), wintypes.DWORD(), wintypes.DWORD()
        try:
            if not security.OpenProcessToken(process, _TOKEN_QUERY, ctypes.byref(token)):
                return True  # only a process above ours keeps its token from us
            security.GetTokenInformation(
                token, _TOKEN_ELEVATION, ctypes.byref(elevated), 4, ctypes.byref(size)
            )
            kernel.CloseHandle(token)
            return bool(elevated.value)
        finally:
            kernel.CloseHandle(process)
