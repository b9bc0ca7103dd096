"""Writes docs/reference.md from the public headers. With --check it only says whether that file is current."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("include", "models/include", "import/include")
UMBRELLAS = ("sinter/sinter.h", "sinter/models.h")
PLUMBING = re.compile(
    r"#(include|if|else|endif|define (SINTER_|SN_EXPORT|SN_PRINTF|SN_\w+_DECLARATIONS))|SN_\w+_DECLARATIONS"
)


def prose(comment: str) -> str:
    """A comment as Markdown, in which its indented paragraphs are code."""
    text = re.sub(r"^ \*( |$)", "", comment.removeprefix("/* ").removesuffix("*/").rstrip(), flags=re.MULTILINE)
    parts = re.split(r"((?:^  .*\n*)+)|\n\n", text, flags=re.MULTILINE)
    return "\n\n".join(
        code(dedent(part)) if part.startswith("  ") else escaped(part.strip())
        for part in parts
        if part and part.strip()
    )


def escaped(text: str) -> str:
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split("\n")).replace("  ", " "))
    return "".join(piece if piece.startswith("`") else re.sub(r"([*<|])", r"\\\1", piece) for piece in pieces)


def code(text: str) -> str:
    return "```c\n" + text.strip("\n") + "\n```"


def blocks(header: str) -> Iterator[str]:
    """Each comment that starts a line, and each run of declarations between them, without what only C++ sees."""
    header = re.sub(r"^#ifdef __cplusplus\n.*?^#(else|endif)\n", "", header, flags=re.MULTILINE | re.DOTALL)
    for part in re.split(r"(^/\*.*?\*/$)", header, flags=re.MULTILINE | re.DOTALL):
        if part.startswith("/*"):
            if "clang-format" not in part:
                yield prose(part)
        elif lines := "\n".join(line for line in part.split("\n") if not PLUMBING.match(line)).strip():
            yield code(re.sub(r"\n{3,}", "\n\n", lines))


def reference() -> str:
    headers = {
        str(path.relative_to(ROOT / folder)): path.read_text(encoding="utf-8")
        for folder in FOLDERS
        for path in sorted((ROOT / folder).rglob("*.h"))
    }
    names = [name for name in headers if name not in UMBRELLAS]
    links = ", ".join(f"[{name.removeprefix('sinter/')}](#{re.sub('[/.]', '', name)})" for name in names)
    parts = ["# Reference", "`make format` writes this page from the headers; change those.", links]
    for name in names:
        parts += [f"## {name}", *blocks(headers[name])]
    return "\n\n".join(parts) + "\n"


def main() -> int:
    page = ROOT / "docs/reference.md"
    if sys.argv[1:] != ["--check"]:
        page.write_text(reference(), encoding="utf-8")
    elif page.read_text(encoding="utf-8") != reference():
        print("docs/reference.md is not what the headers say: run make format", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
