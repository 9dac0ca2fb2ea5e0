site_name: Quadring
site_dir: build/site
use_directory_urls: false # so that the site opens from a folder

theme:
  name: material
  font: false # no request leaves the page
  features: [navigation.sections, content.code.copy]

hooks: [ci/manual/diagrams.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [compiler, verif]
          options:
            preload_modules: [quadring] # quadring_dv exports a few of its names
            filters: ["!^_", "!_phase$"]
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Tutorials:
      - installing.md
      - getting-started.md
      - your-own-rtl.md
      - one-convolution.md
  - How-to guides:
      - regression.md
      - writing-benches.md
      - uvm.md
      - other-interfaces.md
      - existing-tests.md
      - signoff.md
      - ci.md
      - compiling.md
      - python-api.md
      - comparing.md
      - profiling.md
      - debugging.md
      - random-programs.md
      - kernels.md
      - synthesis.md
      - contributing.md
  - Explanation:
      - architecture.md
      - compiler.md
      - splitting.md
      - external-memory.md
      - quantization.md
      - oasm.md
      - link.md
      - camera.md
      - external-port.md
      - faults.md
      - memories.md
      - proofs.md
  - Reference:
      - glossary.md
      - describing-a-design.md
      - operators.md
      - host-fallback.md
      - transformers.md
      - encodings.md
      - limits.md
      - figures.md
      - benchmarks.md
      - api-benches.md
      - api-compiler.md
      - api-kernels.md
      - api-timing.md
