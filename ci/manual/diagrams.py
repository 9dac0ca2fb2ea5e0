"""A MkDocs hook that draws Mermaid blocks as it builds, so that the site needs no network."""

import re
from itertools import count

import mermaidx

_MERMAID = re.compile(r"^```mermaid\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def on_page_markdown(markdown: str, **_: object) -> str:
    numbers = count()

    def drawn(block: re.Match[str]) -> str:
        # Every drawing comes with the same id, which its styles and arrowheads refer to.
        svg = mermaidx.render(block[1]).svg().replace("my-svg", f"diagram-{next(numbers)}")
        return f"<figure style='width: 100%'>{svg}</figure>"

    return _MERMAID.sub(drawn, markdown)
