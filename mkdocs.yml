site_name: latticework
theme:
  name: material
  font: false # so that the pages fetch nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    primary: blue grey
extra_css: [style.css]
hooks: [docs/hooks/reference.py]
exclude_docs: hooks/
markdown_extensions:
  - pymdownx.highlight:
      extend_pygments_lang: [{ name: output, lang: text }]
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: { warnings: false } # tests/test_docstrings.py is the check
            docstring_section_style: list
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorials:
      - Raw strings to a served extractor: tutorial.md
      - Four parts of your own: tutorial-research.md
  - Guides:
      - Text and tags:
          - text.md
          - tagging.md
          - knowledge.md
          - rules.md
          - richer-chains.md
      - Other outputs:
          - structures.md
          - spans.md
          - parsing.md
          - graphs.md
      - Other learners:
          - max-margin.md
          - search.md
          - linear-models.md
      - Networks:
          - neural.md
          - torch-layer.md
          - structured-layer.md
          - seq2seq.md
          - energy.md
      - A better model:
          - tuning.md
          - labelling.md
          - inspecting.md
      - In production:
          - deployment.md
          - scale.md
          - migration.md
      - Research:
          - solvers.md
          - extending-structures.md
          - extending-solvers.md
      - troubleshooting.md
  - Concepts:
      - parts.md
      - losses.md
      - gap.md
      - choosing.md
      - rates.md
      - methods.md
      - glossary.md
  - Reference:
      - Python:
          - reference.md
          - latticework: api/latticework.md
          - structures: api/latticework.structures.md
          - optim: api/latticework.optim.md
          - nn: api/latticework.nn.md
          - search: api/latticework.search.md
          - metrics: api/latticework.metrics.md
          - datasets: api/latticework.datasets.md
      - Command line:
          - commands.md
          - api/commands.md
      - features.md
      - formats.md
      - tables.md
      - metrics.md
      - limits.md
  - Project:
      - changelog.md
      - benchmarks.md
      - data.md
      - architecture.md
