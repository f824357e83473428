import json
import re
import subprocess
from functools import cache
from itertools import pairwise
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


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def leads_somewhere(page, target):
    name, _, anchor = target.partition("#")
    file = page.parent / name if name else page
    if not (anchor and file.exists()):
        return file.exists()
    headings = [b.content for a, b in pairwise(tokens(file)) if a.type == "heading_open"]
    return anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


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
    assert not [t for t in targets if t and "://" not in t and not leads_somewhere(page, t)]


def test_every_page_that_the_code_names_is_there():
    files = subprocess.check_output(["git", "ls-files"], cwd=TOP, text=True).splitlines()
    # Tests and sample cases make up repositories with docs of their own.
    made_up = re.compile(r"docs/.*\.md$|examples/shop/|templates/eval/|tests/.*test_|tests/log/")
    named = {
        (file, target)
        for file in files
        if not made_up.match(file) and (TOP / file).is_file()
        for target in re.findall(
            r"(?<![\w/@])docs/[\w-]+\.md(?:#[\w-]+)?", (TOP / file).read_text(errors="replace")
        )
    }
    assert len(named) > 5
    assert not [each for each in named if not leads_somewhere(TOP / "README.md", each[1])]


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", (TOP / "README.md").read_text()))
    assert linked == {page.name for page in PAGES[1:]}
