site_name: jaxdag
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/hooks.py]
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_if_no_docstring: true
            extensions: [docs/docstrings.py]
            docstring_options:
              warn_missing_types: false
nav:
  - index.md
  - tutorial.md
  - conventions.md
  - Families: [orders.md, strengths.md, dags.md, studies.md, equivalence-classes.md, mixing.md]
  - formats.md
  - accelerators.md
  - scaling.md
  - guarantees.md
  - Methods: [methods.md, annealing.md, exact-counting.md, dag-methods.md, dag-chain.md, thesis.md]
  - benchmarks.md
  - api.md
  - contributing.md
