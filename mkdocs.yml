site_name: lineside
site_dir: build/site
strict: true
use_directory_urls: false  # so that the pages can be read from a disk, with no server
hooks: [docs/home.py]
exclude_docs: "*.py*"

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from a CDN

markdown_extensions: [pymdownx.superfences]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Installing: install.md
  - Assets:
      - bearing.md
      - trackside.md
      - relay-sound.md
      - relay-waveforms.md
      - relay-life.md
      - track-circuit.md
      - power-equipment.md
  - Fleet:
      - fleet.md
      - web.md
  - Papers:
      - bearing-paper.md
      - relay-sound-paper.md
      - relay-life-paper.md
      - track-circuit-paper.md
      - power-equipment-paper.md
  - Reference:
      - files.md
      - cli.md
      - api.md
      - training.md
      - networks.md
      - speed.md
      - architecture.md
      - CHANGELOG.md
