"""The web app's own checks: its linter, its type check, and its message files."""

import json
import re
import shutil
import subprocess

import pytest

from oxitriage.errors import Fault
from oxitriage.links.events import Condition
from oxitriage.phone.practice import CASES
from oxitriage.phone.shipped import shipped
from oxitriage.phone.site import LANGUAGES
from oxitriage.phone.toolchain import WEB, node_modules, run_node
from oxitriage.terminal.interview.replies import parse_reply
from oxitriage_models import ages, default_pack
from oxitriage_models.messages import english
from oxitriage_signal import Reason
from tests.toolchain import node

TRANSLATED = [language for language in LANGUAGES if language != "en"]


def messages(kind, language):
    return json.loads((WEB / f"messages/{kind}.{language}.json").read_bytes())


def placeholders(wording):
    return {key: sorted(set(re.findall(r"\{\w+\}", text))) for key, text in wording.items()}


@pytest.mark.usefixtures("site")
def test_the_script_passes_its_linter_and_type_check(tmp_path):
    web = shutil.copytree(WEB, tmp_path / "web", ignore=shutil.ignore_patterns("node_modules"))
    (web / "node_modules").symlink_to(node_modules(with_checkers=True))
    run_node("check the script", "npm", "run", "check", cwd=web)

    (web / "src/mistake.ts").write_text('import { t } from "./i18n";\n\nt("no such message");\n')
    with pytest.raises(Fault, match="no such message"):
        run_node("check the script", "npm", "run", "check", cwd=web)

    for name, other in (("mistake", "cycle"), ("cycle", "mistake")):
        (web / f"src/{name}.ts").write_text(f'import "./{other}";\n')
    with pytest.raises(Fault, match="noImportCycles"):
        run_node("lint the script", "npm", "exec", "--", "biome", "lint", "--reporter=github", cwd=web)


AGES_SCRIPT = """
globalThis.SHIPPED = JSON.parse(process.argv[2]);
const { wholeDays, shownAge } = await import(process.argv[1]);
const stated = Object.keys(SHIPPED.days_in).map((unit) => [1, 1.5, 2, 6, 16].map((n) => wholeDays(n, unit)));
console.log(JSON.stringify([stated, Array.from({ length: 2200 }, (_, days) => shownAge(days))]));
"""


def test_the_script_rounds_ages_as_python_does():
    words = [
        "--experimental-strip-types",
        "--input-type=module",
        "-e",
        AGES_SCRIPT,
        (WEB / "src/ages.ts").as_uri(),
    ]
    stated, shown = json.loads(subprocess.check_output([node(), *words, json.dumps(shipped("0"))]))
    field = default_pack().questions["age_days"]
    assert stated == [
        [parse_reply(field, f"{count} {unit}", default_pack()) for count in (1, 1.5, 2, 6, 16)]
        for unit in ages.DAYS_IN
    ]
    assert [age["count"] for age in shown] == [
        ages.completed(days, age["unit"]) for days, age in enumerate(shown)
    ]
    assert [tuple(shown[days].values()) for days in (60, 61, 365, 730)] == [
        (60, "day"),
        (2, "month"),
        (12, "month"),
        (2, "year"),
    ]


@pytest.mark.parametrize("language", TRANSLATED)
def test_every_message_is_translated_with_the_same_placeholders(language):
    assert placeholders(messages("app", language)) == placeholders(messages("app", "en"))
    # The phone's form cannot give an answer that would be refused.
    clinical = {key: text for key, text in english().items() if not key.startswith("refusal")}
    assert placeholders(messages("clinical", language)) == placeholders(clinical)


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_translation_keeps_every_number(language):
    def numbers(text):
        return sorted(map(float, re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d)", ".", text))))

    for kind, source in (("clinical", english()), ("app", messages("app", "en"))):
        for key, text in messages(kind, language).items():
            assert numbers(text) == numbers(source[key]), key


def test_bengali_is_written_in_bengali_digits():
    texts = [*messages("app", "bn").values(), *messages("clinical", "bn").values()]
    assert [text for text in texts if re.search("[0-9]", re.sub(r"SpO2|\{\w+\}", "", text))] == []


def test_every_reason_for_no_reading_has_coaching():
    words = messages("app", "en")
    of_other_devices = {Reason.NO_CURVE, Reason.ONE_CHANNEL}
    for reason in [*set(Reason) - of_other_devices, Condition.no_sensor, "not_commissioned"]:
        assert f"coach.{reason}" in words
    assert all(f"practice.story.{name}" in words for name in CASES)


def test_no_message_is_unused():
    source = "".join(path.read_text("utf-8") for path in (WEB / "src").rglob("*.ts*"))
    families = tuple(re.findall(r"`([a-z_.]+)\$\{", source))
    assert [
        key for key in messages("app", "en") if f'"{key}"' not in source and not key.startswith(families)
    ] == []
