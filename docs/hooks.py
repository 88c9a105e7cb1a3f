"""MkDocs hooks that put the repository's top-level pages on the site, so that one link works in both places."""

from pathlib import Path

from mkdocs.structure.files import File

TOP_LEVEL = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "CITATION.cff", "LICENSE", "config.yaml"]


def on_files(files, config):
    repository = Path(config.config_file_path).parent
    for name in TOP_LEVEL:
        files.append(File.generated(config, name, abs_src_path=str(repository / name)))
    return files


def on_page_markdown(markdown, page, **_):
    """On the site, the top-level files lie beside those of docs/."""
    if page.file.src_uri in TOP_LEVEL:
        return markdown.replace("](docs/", "](")
    for name in TOP_LEVEL:
        markdown = markdown.replace(f"../{name}", name)
    return markdown
