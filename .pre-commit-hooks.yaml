- id: memlens
  name: memlens
  description: Refuse a commit that adds a copy, or code which a model may have memorized.
  entry: memlens audit --diff HEAD --unchanged --fail-on note
  language: python
  additional_dependencies: [".[model]"]
  require_serial: true

- id: memlens-installed
  name: memlens
  description: The same, with the memlens on PATH, which spares a second copy of torch.
  entry: memlens audit --diff HEAD --unchanged --fail-on note
  language: system
  require_serial: true

- id: memlens-copies
  name: memlens
  description: Refuse a commit that adds a copy. It needs an index, and only the base install.
  entry: memlens audit --diff HEAD --unchanged --fail-on note --model none
  language: system
  require_serial: true
