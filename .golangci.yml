version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, lll, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      locale: UK
      mode: restricted
  exclusions:
    presets: [std-error-handling]
    # Generated files are exempt by default. These are the release guards and the tests that came before the rule.
    rules:
      - linters: [lll]
        path: ^api/|(^|/)released_test\.go$
      - linters: [lll]
        path: ^integration/([^/]+|internal/(check|privatehost|rig|served)/[^/]+)$
      - linters: [lll]
        path: ^integration/(bench|browser|clients|compose|containerd|deb|demo|escapes|faults|gate|gvisor|installing)/
      - linters: [lll]
        path: ^integration/(kubernetes|podman|policy|probe|records|registration|sandbox|sandboxapi|shim|software)/
      - linters: [lll]
        path: ^integration/(suites|task|upgrade)/
formatters:
  enable: [gofumpt]
  exclusions:
    paths: [^build/]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
