format: jb-book
root: chapters/index
parts:
  - caption: Ranking under bias
    numbered: 1
    chapters:
      - file: chapters/01_without_negatives
      - file: chapters/02_pu_risk
      - file: chapters/03_gradient_and_solver
      - file: chapters/04_original_code
      - file: chapters/05_selection_bias
      - file: chapters/06_kernels_and_cross_validation
  - caption: Learning the bias
    numbered: 1
    chapters:
      - file: chapters/07_when_order_fails
      - file: chapters/08_em_for_lbe
      - file: chapters/09_the_swap
      - file: chapters/10_networks_and_noisy_labels
  - caption: Reference
    chapters:
      - file: chapters/notation
      - file: chapters/glossary
      - file: chapters/api
      - file: chapters/bibliography
      - file: chapters/contributing
