version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      locale: UK
      mode: restricted
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt]
  exclusions:
    paths: [^build/]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
