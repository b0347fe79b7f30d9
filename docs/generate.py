"""Writes the key tables of params.md, and params.schema.json, from the spec's own docstrings."""

import json
from pathlib import Path

from nextbatch.spec import Spec

DOCS = Path(__file__).parent
MARK = "<!-- The rest is written by docs/generate.py. -->"


def schema():
    whole = Spec.model_json_schema()
    parts = whole["$defs"]
    # Forms that the models' validators accept, and that their types do not show.
    parts["Variable"]["properties"]["choices"]["anyOf"][0]["items"] = {"type": ["string", "number"]}
    parts["Constraint"]["type"] = ["object", "string"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole}


def _table(title, section):
    lines = [f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, entry in section["properties"].items():
        if "description" not in entry:
            continue
        words = [w for form in entry.get("anyOf", [entry]) for w in form.get("enum", [])]
        meaning = entry["description"].replace("\n", " ").replace("<", "&lt;")
        meaning += f" One of `{'`, `'.join(words)}`." if words else ""
        default = entry.get("default")
        shown = "" if default in (None, "", [], {}) else f"`{json.dumps(default)}`".replace('"', "")
        lines.append(f"| `{key}` | {shown} | {meaning} |")
    return "\n".join(lines)


def files():
    whole = schema()
    tables = [_table("Top level", whole)]
    for key, entry in whole["properties"].items():
        each = entry.get("additionalProperties", {}).get("$ref")
        if reference := each or entry.get("$ref"):
            title = f"Each of `{key}`" if each else f"`{key}`"
            tables.append(_table(title, whole["$defs"][reference.rpartition("/")[2]]))
    lead = (DOCS / "params.md").read_text(encoding="utf-8").partition(MARK)[0]
    return {
        DOCS / "params.md": "\n\n".join([lead + MARK, *tables]) + "\n",
        DOCS / "params.schema.json": json.dumps(whole, indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_bytes(text.encode())
