"""Prints the table of supported operators that docs/operators.md holds."""

from quadring.onnx_import.translation import TRANSLATORS


def operator_table() -> str:
    """One Markdown row for each group of operators that are treated alike."""
    groups: dict[str, list[str]] = {}
    for operator, translator in sorted(TRANSLATORS.items()):
        groups.setdefault(translator.summary, []).append(operator)
    rows = [f"| {', '.join(operators)} | {summary} |" for summary, operators in groups.items()]
    return "\n".join(["| Operators | On the dies |", "|---|---|", *rows])


if __name__ == "__main__":
    print(operator_table())
