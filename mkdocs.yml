site_name: avlearn
site_description: Video classifiers that learn new classes without forgetting old ones
use_directory_urls: false # so that links also work when the site is opened from a folder

theme:
  name: material
  font: false # fetches nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

nav:
  - Home: README.md
  - Tutorials:
      - tutorials/teach-a-model.md
      - tutorials/run-a-benchmark.md
  - How-to guides:
      - models.md
      - search.md
      - events.md
      - evaluating.md
      - datasets.md
      - published-datasets.md
      - tuning.md
      - detection.md
      - stores.md
      - cluster.md
      - extending.md
  - Reference:
      - glossary.md
      - commands.md
      - What a run prints: terminal.md
      - results.md
      - configuration.md
      - input-formats.md
      - formats.md
      - methods.md
      - three-stream.md
      - detection-system.md
      - The papers: papers.md
      - api.md
  - Measurements:
      - accuracy.md
      - performance.md
  - Development:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md

exclude_docs: |
  hooks.py
  __pycache__/

hooks: [docs/hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            show_bases: false
