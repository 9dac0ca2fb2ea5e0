"""Where the EDA tools, the RTL and the build cache are."""

from quadring.toolchain.aliases import plain_path
from quadring.toolchain.locking import file_lock
from quadring.toolchain.paths import cache_root, checkout_root, reports_root, rtl_root
from quadring.toolchain.sources import rtl_modules, rtl_sources, rtl_tops
from quadring.toolchain.tools import Tool, find_tool, tool_environment, tool_prefix

__all__ = [
    "Tool",
    "cache_root",
    "checkout_root",
    "file_lock",
    "find_tool",
    "plain_path",
    "reports_root",
    "rtl_modules",
    "rtl_root",
    "rtl_sources",
    "rtl_tops",
    "tool_environment",
    "tool_prefix",
]
