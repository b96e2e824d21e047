# The quick checks of `.ci/run style`, with the tools that it installs.
repos:
  - repo: local
    hooks:
      - id: clang-format
        name: clang-format
        entry: clang-format-19 -i
        language: system
        files: \.(cpp|hpp|h|cu)$
      - id: flake8
        name: flake8
        entry: flake8 --max-line-length 100
        language: system
        types: [python]
      - id: shellcheck
        name: shellcheck
        entry: shellcheck
        language: system
        types: [shell]
