site_name: misstep
site_description: Says why an agent failed, with no judge model.
site_dir: build/site
use_directory_urls: false  # so that the site also opens from a folder, with no server

theme:
  name: material
  font: false  # the site loads nothing from the network
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: black}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: black}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

hooks: [scripts/api_reference.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # A NamedTuple has no signature to check against. tests/test_docstrings.py checks the functions.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Contents: index.md
  - Diagnose my agent's logs: [diagnose.md, needs.md, logs.md, loops.md]
  - Test a model in an environment: [tutorial.md, models.md, prompts.md, games.md]
  - Compare, and gate CI: [comparing.md, probes.md, report.md]
  - Repeat the paper: [studies.md, real-models.md]
  - Extend misstep: [environments.md, agents.md, worlds.md, integrations.md]
  - Reference: [metric.md, methods.md, run-files.md, performance.md, api.md, glossary.md]
