"""Rewrites the generated files of the checkout that this package lies in."""

from pathlib import Path

from quadring.spec.generate import generated_files

if __name__ == "__main__":
    for name, text in generated_files().items():
        path = Path(__file__).parents[3] / name
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            print(f"wrote {name}")
