site_name: hardy
site_description: Learning from data that cannot be trusted.
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
theme:
  font: false
  palette: { primary: teal }
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: { check_paths: true }
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warnings: false }
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Start: index.md
  - The main job:
      - commands.md
      - tables.md
      - findings.md
      - models.md
      - model-file.md
  - Methods:
      - linear.md
      - moments.md
      - subgroups.md
      - risks.md
      - shift.md
      - deep.md
      - tuning.md
      - merge.md
      - online.md
      - study.md
      - stress-test.md
      - methods.md
  - Benchmarks:
      - benchmarks.md
      - benchmarks-speed.md
      - benchmarks-linear.md
      - benchmarks-moments.md
      - benchmarks-subgroups.md
      - benchmarks-shift.md
      - benchmarks-deep.md
      - benchmarks-tuning.md
      - benchmarks-online.md
  - The project:
      - reference.md
      - architecture.md
      - contributing.md
      - Changelog: changelog.md
