format: jb-book
root: chapters/index
parts:
  - caption: Reference
    chapters:
      - file: chapters/notation
      - file: chapters/glossary
      - file: chapters/api
      - file: chapters/bibliography
      - file: chapters/contributing
