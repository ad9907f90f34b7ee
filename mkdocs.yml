site_name: latticework
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Guides:
      - tagging.md
      - max-margin.md
      - structures.md
      - graphs.md
      - extending-structures.md
      - search.md
      - parsing.md
      - linear-models.md
      - neural.md
      - torch-layer.md
      - seq2seq.md
      - solvers.md
      - extending-solvers.md
      - inspecting.md
      - scale.md
      - deployment.md
      - migration.md
  - Reference:
      - reference.md
      - commands.md
      - features.md
      - formats.md
      - tables.md
      - metrics.md
      - limits.md
  - changelog.md
  - benchmarks.md
  - architecture.md
