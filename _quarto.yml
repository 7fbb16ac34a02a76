project:
  type: book
  output-dir: _book
  execute-dir: project
  resources: [assets/katex/]
  pre-render: tools/before_render.py
  post-render: tools/after_render.py

book:
  title: The Jammi Cookbook
  subtitle: Can a prediction's stated uncertainty be trusted?
  author: The jammi-cookbook maintainers
  output-file: jammi-cookbook
  downloads: [pdf]
  search: true
  page-navigation: true
  chapters:
    - index.qmd
    - part: Start here
      chapters:
        - chapters/01-audit.qmd
        - chapters/02-data.qmd
        - chapters/03-checks.qmd
    - part: From papers to a predictor
      chapters:
        - chapters/04-embed.qmd
        - chapters/05-propagate.qmd
        - chapters/06-fine-tune.qmd
        - chapters/07-predict.qmd
    - part: How sure is a forest?
      chapters:
        - chapters/08-jackknife.qmd
        - chapters/09-empirical-bayes.qmd
        - chapters/10-eb-benchmark.qmd
        - chapters/11-class-probabilities.qmd
        - chapters/12-confidence-vs-error.qmd
    - part: Does the uncertainty hold?
      chapters:
        - chapters/13-conformal.qmd
        - chapters/14-calibration.qmd
        - chapters/15-forecast-forms.qmd
        - chapters/16-cohorts-time.qmd
        - chapters/17-repair.qmd
  appendices:
    - appendices/api.qmd
    - appendices/performance.qmd
    - appendices/references.qmd

bibliography: references.bib
lang: en-GB
tbl-cap-location: bottom
jupyter: python3
execute:
  # A kernel that outlived a render would keep running the package as it was then.
  daemon: false

format:
  html:
    theme:
      light: [cosmo, assets/book.scss]
      dark: [darkly, assets/book.scss, assets/dark.scss]
    respect-user-color-scheme: true
    highlight-style: a11y
    html-math-method: {method: katex, url: /assets/katex/}
    include-in-header: {text: '<link rel="icon" href="data:,">'}
    fig-format: svg
    number-depth: 2
    # The executed notebooks hold the inline values that the downloadable ones need.
    keep-ipynb: true
  typst:
    papersize: a4
    fontsize: 10pt
    fig-format: svg
    toc-depth: 1
    citeproc: true
    include-before-body: assets/book.typ
    filters: [tools/code-on-paper.lua]
