"""Run as a script, with a release's name, this stores the code of its manual in `manual/`."""

import doctest
import re
import shutil
import sys
from pathlib import Path

FOLDER = Path(__file__).parent / "manual"


def store(name, root):
    target = FOLDER / name
    target.mkdir(parents=True)
    commands = []
    for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        commands += re.findall(
            r"(?m)^(?:\$ )?(permlearn (?:consensus|evaluate|fit|predict|rate)\b.*)", text
        )
        examples = doctest.DocTestParser().get_examples(text)
        code = (
            ">>> " + one.source[:-1].replace("\n", "\n... ") + "\n" + one.want for one in examples
        )
        if examples:
            (target / f"{page.stem}.doctest").write_text("".join(code), encoding="utf-8")
    for example in root.glob("examples/*.py"):
        (target / f"{example.stem}.example").write_bytes(example.read_bytes())
    (target / "examples").mkdir()
    for table in root.glob("examples/*.csv"):
        shutil.copy(table, target / "examples")
    (target / "commands.txt").write_text("\n".join(commands) + "\n", encoding="utf-8")


if __name__ == "__main__":
    store(sys.argv[1], Path(__file__).parents[2])
