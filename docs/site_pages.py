"""Writes the site's pages: the manual, the README, the changelog, cards, linked source files and the reference."""

import importlib
import inspect
import posixpath
import re
import runpy
import shutil
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = Path("build/pages")
PACKAGES = ("", ".wrappers", ".benchmark", ".metrics", ".sb3", ".server", ".forge", ".generate", ".compat")
ENVIRONMENTS = ("navarena_gym.envs.env.NavEnv", "navarena_gym.envs.vector.NavVectorEnv")
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")
NOT_SEARCHED = "---\nsearch: {exclude: true}\n---\n\n"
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


def retitled(page: str, is_card: bool) -> str:
    """Search ranks by how early in a title a word comes, and a task's page should come before its checkpoints."""
    return re.sub(r"\A# (NavArena/)?", "# Checkpoint " if is_card else "# ", page)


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
    for package in map(importlib.import_module, [*(f"navarena_gym{name}" for name in PACKAGES), "navarena_agents"]):
        things = (getattr(package, name) for name in package.__all__)
        defined = (thing for thing in things if inspect.isclass(thing) or inspect.isfunction(thing))
        pages[package.__name__] = [package.__doc__, *(f"::: {one.__module__}.{one.__name__}" for one in defined)]
    return {title: "\n\n".join([f"# {title}", *parts]) for title, parts in pages.items()}


def write(path: str, content: str | bytes) -> None:
    (PAGES / path).parent.mkdir(parents=True, exist_ok=True)
    (PAGES / path).write_bytes(content.encode() if isinstance(content, str) else content)


def main() -> None:
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(CHECKOUT / "docs", PAGES, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    manual, cards = (
        [page.relative_to(CHECKOUT).as_posix() for page in (CHECKOUT / folder).rglob("*.md")]
        for folder in ("docs", "checkpoints")
    )
    pages = ["README.md", "CHANGELOG.md", *cards, *manual]
    for path in pages:
        # The changelog names everything briefly, so it would outrank the pages that explain it.
        write(
            site_path(path), NOT_SEARCHED * (path == "CHANGELOG.md") + retitled(relinked(path), is_card=path in cards)
        )
    for path in {target for page in pages for target in targets(page)} - set(pages):
        if not path.startswith("docs/") and (CHECKOUT / path).exists():  # The builder names a link that leads nowhere.
            write(
                site_path(path),
                (CHECKOUT / path).read_bytes() if path.endswith(".png") else NOT_SEARCHED + listing(path),
            )
    references = {f"reference/{title.split()[-1]}.md": content for title, content in reference().items()}
    for path, content in references.items():
        write(path, content)
    in_nav = re.findall(r"[\w./-]+\.md", (CHECKOUT / "mkdocs.yml").read_text("utf-8"))
    if left_out := sorted({*map(site_path, manual), *references} - set(in_nav)):
        raise SystemExit(f"Add these pages to the nav of mkdocs.yml: {', '.join(left_out)}")


if __name__ == "__main__":
    main()
