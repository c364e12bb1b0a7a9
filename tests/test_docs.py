"""The examples of the README and the docs run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def text_of(page):
    return page.read_text(encoding="utf-8")


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if code_of(page)])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code_of(PAGES[name]), {"__name__": "example"})


def test_links_lead_to_files_and_headings():
    def leads_somewhere(page, file, heading):
        target = page.parent / file if file else page
        if not (heading and target.exists()):
            return target.exists()
        titles = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
        return heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    link = re.compile(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)")
    links = [(page, *found) for page in PAGES.values() for found in link.findall(text_of(page))]
    assert len(links) > len(PAGES)
    assert [found for found in links if not leads_somewhere(*found)] == []


def test_the_readme_lists_every_page():
    assert [name for name in list(PAGES)[1:] if f"(docs/{name})" not in text_of(PAGES["README.md"])] == []


def test_ci_runs_the_command_of_the_readme():
    assert f"    {text_of(ROOT / '.ci' / 'run').splitlines()[-1]}\n" in text_of(PAGES["README.md"])
