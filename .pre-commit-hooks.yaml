- id: memlens
  name: memlens
  description: Refuse a commit that adds a function which a code model may have memorized.
  entry: memlens audit --diff HEAD --fail-on note
  language: python
  require_serial: true

- id: memlens-installed
  name: memlens
  description: The same, with the memlens on PATH, which spares a second copy of torch.
  entry: memlens audit --diff HEAD --fail-on note
  language: system
  require_serial: true
