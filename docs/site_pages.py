"""MkDocs hooks that add the README, the changelog, the checkpoints' cards, linked source files and the reference."""

import importlib
import inspect
import posixpath
import re
import runpy
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGES = ("", ".wrappers", ".benchmark", ".metrics", ".sb3", ".server", ".forge", ".generate", ".compat")
ENVIRONMENTS = ("navarena_gym.envs.env.NavEnv", "navarena_gym.envs.vector.NavVectorEnv")
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")
LANGUAGES = {".py": "python", ".toml": "toml", ".cfg": "ini"}


def site_path(path: str) -> str:
    """Where a file of the checkout is on the site."""
    if path == "README.md":
        return "index.md"
    if path == "CHANGELOG.md":
        return path
    return path.removeprefix("docs/") if path.startswith(("docs/", "checkpoints/")) else f"source/{path}.md"


def targets(path: str) -> list[str]:
    links = LINK.findall((CHECKOUT / path).read_text("utf-8"))
    return [posixpath.normpath(posixpath.join(posixpath.dirname(path), link)) for link in links]


def relinked(path: str) -> str:
    """A page of the checkout, with its links as the site needs them."""

    def move(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link[0]))
        return posixpath.relpath(site_path(target), posixpath.dirname(site_path(path)) or ".")

    return LINK.sub(move, (CHECKOUT / path).read_text("utf-8"))


def listing(path: str) -> str:
    source = CHECKOUT / path
    files = [file for file in sorted(source.rglob("*")) if file.suffix in LANGUAGES and "build" not in file.parts]
    blocks = (
        f"## `{file.name}`\n\n````{LANGUAGES[file.suffix]}\n{file.read_text('utf-8')}````" for file in files or [source]
    )
    return "\n\n".join([f"# `{path}`", *blocks])


def reference() -> dict[str, str]:
    pages = {"The environments": [f"::: {name}\n    options: {{inherited_members: true}}" for name in ENVIRONMENTS]}
    generator = runpy.run_path(str(CHECKOUT / "docs/make_environment_pages.py"))
    pages["The environments"] += [
        "## `EnvArguments`",
        "`navarena_gym.envs.arguments.EnvArguments` is a `TypedDict` of these keywords.",
        *map(generator["settings_table"], generator["GROUPS"]),
    ]
    for package in (importlib.import_module(f"navarena_gym{name}") for name in PACKAGES):
        things = (getattr(package, name) for name in package.__all__)
        defined = (thing for thing in things if inspect.isclass(thing) or inspect.isfunction(thing))
        pages[package.__name__] = [package.__doc__, *(f"::: {one.__module__}.{one.__name__}" for one in defined)]
    return {title: "\n\n".join([f"# {title}", *parts]) for title, parts in pages.items()}


def reference_path(title: str) -> str:
    return f"reference/{title.split()[-1]}.md"


def on_config(config):
    config.nav.append({"Reference": [reference_path(title) for title in reference()]})


def on_files(files, config):
    def add(path, content, inclusion=InclusionLevel.NOT_IN_NAV):
        files.append(File.generated(config, path, content=content, inclusion=inclusion))

    cards = [f"checkpoints/{card.name}" for card in CHECKOUT.glob("checkpoints/*.md")]
    pages = ["README.md", "CHANGELOG.md", *cards, *(f"docs/{file.src_uri}" for file in files.documentation_pages())]
    for path in ("README.md", "CHANGELOG.md", *cards):
        add(site_path(path), relinked(path))
    for path in {target for page in pages for target in targets(page)} - set(pages):
        if not path.startswith("docs/") and (CHECKOUT / path).exists():  # MkDocs names a link that leads nowhere.
            add(site_path(path), (CHECKOUT / path).read_bytes() if path.endswith(".png") else listing(path))
    for title, content in reference().items():
        add(reference_path(title), content, InclusionLevel.INCLUDED)


def on_page_read_source(page, config):
    return None if page.file.generated_by else relinked(f"docs/{page.file.src_uri}")
