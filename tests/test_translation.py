"""Every text for people has a translation that takes the same parameters."""

import re
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir

import lineside
from lineside.message import Message, catalogue
from lineside.registry import ASSETS, load_asset
from lineside.report.page import label_in_words
from lineside.track_circuit.words import NAMES

SOURCES = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]


def english():
    folder, keywords = Path(lineside.__file__).parent, {"Message": None, "_": None}
    found = extract_from_dir(folder, SOURCES, {"**.html": {"silent": "false"}}, keywords)
    fields = [f for name in ASSETS for f in load_asset(name).options.model_fields.values()]
    return {text for _, _, text, _, _ in found} | {field.description for field in fields}


def parameters(template):
    return {parts[1:] for parts in Formatter().parse(template) if parts[1] is not None}


def test_the_catalogue_holds_the_texts_in_use_and_no_others():
    translated = {text for context, text in catalogue("zh") if context is None}
    texts = english()
    assert sorted(texts - translated) == []
    assert sorted(translated - texts) == []


def test_translations_take_the_same_parameters():
    pairs = [(text, chinese) for (_, text), chinese in catalogue("zh").items()]
    assert [pair for pair in pairs if parameters(pair[0]) != parameters(pair[1])] == []


def test_every_asset_has_a_chinese_name():
    assert [name for name in ASSETS if ("label", name) not in catalogue("zh")] == []


def test_a_track_circuit_state_has_one_name_in_lists_and_in_sentences():
    with lineside.speaking("zh"):
        for label in (label for label in NAMES if label.startswith("F")):
            assert label_in_words(label) == f"{label} {NAMES[label]}"


def test_only_templates_are_translated_and_only_inside_the_block():
    message = Message("Method: {method}", method="Severity")
    with lineside.speaking("zh"):
        assert str(message) == "方法：Severity"
    assert str(message) == "Method: Severity"
    with pytest.raises(ValueError, match="en or zh"), lineside.speaking("fr"):
        pass


def test_a_report_is_written_in_chinese(command, tmp_path):
    manifest = lineside.bearing.simulate(tmp_path / "data", **load_asset("bearing").demo["bench"])
    report = tmp_path / "report.html"
    ran = command("bearing", "diagnose", manifest, "--report", report, "--language", "zh", "--json")
    assert {finding["verdict"] for finding in ran.json} == {"fault", "no_fault"}
    page = report.read_text("utf-8")
    prose = re.sub(r"<style.*?</style>|<[^>]*>", "\n", page, flags=re.S)
    assert '<html lang="zh">' in page
    assert re.findall(r"[A-Za-z]+ [a-z]+ [a-z]+", prose) == []
