site_name: efakit
theme:
  font: false
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warnings: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
nav:
  - Tutorial: index.md
  - Tasks:
      - reading.md
      - screening.md
      - correlations.md
      - retention.md
      - inference.md
      - scores.md
      - reports.md
      - plots.md
      - large-data.md
      - saved-results.md
  - Constrained models: [constrained.md, syntax.md, estimators.md, groups.md]
  - Coming from other programs: [switching.md, differences.md]
  - Methods: [methods.md, defaults.md, worked-examples.md]
  - performance.md
  - API reference: api.md
