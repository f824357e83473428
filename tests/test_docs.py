import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from markdown_it import MarkdownIt

from docs.generate import generated
from roundtable_bot.config.load import parse_config
from roundtable_bot.config.model import Config
from roundtable_bot.render import render

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]
SCHEMA = json.loads((TOP / "docs/config.schema.json").read_text())


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def test_the_references_match_the_code():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert not stale, "run `make docs`"


def test_every_config_in_the_docs_is_valid_and_fits_the_schema():
    blocks = [t.content for page in PAGES for t in tokens(page) if t.info == "yaml"]
    configs = [text for text in blocks if set(yaml.safe_load(text)) <= set(Config.model_fields)]
    assert len(configs) >= 3
    for text in [*configs, render("config.yml", panel="")]:
        parse_config(text.encode(), "the docs")
        jsonschema.validate(yaml.safe_load(text), SCHEMA)


@pytest.mark.parametrize("config", [{"qourum": 2}, {"block_on": "severe"}, {"checks": [5]}])
def test_the_schema_refuses_mistakes(config):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, SCHEMA)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    inner = [child for token in tokens(page) for child in token.children or ()]
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inner]
    for target in (t for t in targets if t and "://" not in t):
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
