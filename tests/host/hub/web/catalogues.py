"""Finds the dashboard's messages. Run as a module, it adds the new ones to the .po files."""

import ast
from pathlib import Path

import jinja2
from babel.messages import pofile

import oxitriage.hub
from oxitriage.hub.languages import LANGUAGES

HUB = Path(oxitriage.hub.__file__).parent
TRANSLATED = [code for code in LANGUAGES if code != "en"]
# The log's entries are stored in English, and translated where they are shown.
_LOGGING = "log", "log_reading", "entering"
_HEADER = """\
# The dashboard's messages. These translations are model-written, and not yet reviewed.
msgid ""
msgstr ""
"Language: {code}\\n"
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: nplurals=2; plural=(n > 1);\\n"

"""


def _texts(node):
    if isinstance(node, ast.IfExp):
        return _texts(node.body) + _texts(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def _in_python(source):
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and call.args:
            name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
            if name in ("_", "N_"):
                yield from _texts(call.args[0])
            elif name == "ngettext":
                yield from zip(_texts(call.args[0]), _texts(call.args[1]), strict=True)
            elif name in _LOGGING and len(call.args) > 2:
                yield from _texts(call.args[2])


def _in_template(source):
    environment = jinja2.Environment(extensions=["jinja2.ext.i18n"])
    environment.newstyle_gettext, environment.policies["ext.i18n.trimmed"] = True, True
    for _, function, texts in environment.extract_translations(source):
        texts = texts if isinstance(texts, tuple) else (texts,)
        if texts[0]:
            yield texts[:2] if function == "ngettext" else texts[0]


def messages():
    """Each message in the source: its text, or its singular and plural."""
    readers = {".py": _in_python, ".html": _in_template}
    paths = sorted(path for path in HUB.rglob("*") if path.suffix in readers)
    return list(dict.fromkeys(m for path in paths for m in readers[path.suffix](path.read_text("utf-8"))))


def read(code):
    with (HUB / "messages" / f"{code}.po").open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def write(code, translations):
    header = _HEADER.format(code=code)
    catalogue = pofile.read_po(header.splitlines())
    for text in messages():
        catalogue.add(text, translations.get(text, ("", "") if isinstance(text, tuple) else "")).flags.clear()
    body = "".join(pofile.generate_po(catalogue, width=0, omit_header=True, sort_by="message"))
    (HUB / "messages" / f"{code}.po").write_text(header + body[:-1], "utf-8", newline="\n")


if __name__ == "__main__":
    for language in TRANSLATED:
        write(language, {message.id: message.string for message in read(language)})
