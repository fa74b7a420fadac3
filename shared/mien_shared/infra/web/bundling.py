"""Joining ES modules into one script, so that a page makes one request and Mien needs no Node.

It knows only the forms that Mien's own modules use: named and default imports and exports, with
no cycles. Any other form is left as it is, and so is a syntax error in the browser tests.
"""

import re
from pathlib import Path

# Minified code has many statements to a line.
_START = r"(?:^|(?<=[;}]))"
_FROM = re.compile(_START + r'(import|export) ?(?:(\w+) |\{([^}]*)\} ?)from ?"([^"]+)";', re.M)
_LISTED = re.compile(_START + r"export ?\{([^}]*)\};", re.M)
_DEFAULT = re.compile(_START + r"export default ", re.M)
_DECLARED = re.compile(r"^export ((?:async )?(?:function\*?|class|const) (\w+))", re.M)


def bundle(entry: Path) -> bytes:
    linked: dict[Path, str] = {}
    _link(entry.resolve(), linked)
    return "\n".join(['(() => {\n"use strict";', *linked.values(), "})();"]).encode()


def _link(path: Path, linked: dict[Path, str]) -> str:
    """Adds the module after those that it imports, and gives the variable of its exports."""
    if path not in linked:
        body, exports = _body_of(path, linked)
        linked[path] = f"const $m{len(linked)} = (() => {{\n{body}\nreturn {{{exports}}};\n}})();"
    return f"$m{list(linked).index(path)}"


def _body_of(path: Path, linked: dict[Path, str]) -> tuple[str, str]:
    exports: dict[str, str] = {}

    def take(match: re.Match[str]) -> str:
        keyword, default, listed, source = match.groups()
        module = _link((path.parent / source).resolve(), linked)
        names = {default: "default"} if default else _renamed(listed)
        if keyword == "export":
            exports.update({name: f"{module}.{theirs}" for name, theirs in names.items()})
            return ""
        return "".join(f"const {name} = {module}.{theirs};" for name, theirs in names.items())

    def give(replacement: str, names: dict[str, str]) -> str:
        exports.update(names)
        return replacement

    body = _FROM.sub(take, path.read_text("utf-8"))
    body = _LISTED.sub(lambda match: give("", _renamed(match[1])), body)
    body = _DEFAULT.sub(lambda _: give("const $default = ", {"default": "$default"}), body)
    body = _DECLARED.sub(lambda match: give(match[1], {match[2]: match[2]}), body)
    return body, ", ".join(f"{name}: {value}" for name, value in exports.items())


def _renamed(listed: str) -> dict[str, str]:
    """`a, b as c` as each new name with its old one."""
    pairs = (each.split() for each in listed.split(",") if each.strip())
    return {words[-1]: words[0] for words in pairs}
