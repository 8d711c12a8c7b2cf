format: jb-book
root: chapters/index
parts:
  - caption: "The course: PUSB"
    numbered: 1
    chapters:
      - file: chapters/01_without_negatives
      - file: chapters/02_pu_risk
      - file: chapters/03_gradient_and_solver
      - file: chapters/04_selection_bias
      - file: chapters/05_kernels_and_cross_validation
      - file: chapters/06_whitening
      - file: chapters/07_pusb_whole
      - file: chapters/08_original_code
  - caption: "The course: LBE"
    numbered: 1
    chapters:
      - file: chapters/09_when_order_fails
      - file: chapters/10_em_for_lbe
      - file: chapters/11_the_swap
      - file: chapters/12_lbe_whole
  - caption: "Going further"
    numbered: 1
    chapters:
      - file: chapters/13_upu_and_nnpu
      - file: chapters/14_density_ratio
      - file: chapters/15_settling_the_swap
      - file: chapters/16_propensity_weighting
      - file: chapters/17_lbe_networks
      - file: chapters/18_noisy_labels
      - file: chapters/19_the_prior
      - file: chapters/20_what_can_be_proved
      - file: chapters/21_experiments
      - file: chapters/22_to_the_papers
  - caption: "The guide"
    numbered: 1
    chapters:
      - file: chapters/guide_shortlist
      - file: chapters/guide_template
      - file: chapters/guide_count
      - file: chapters/guide_audit
      - file: chapters/guide_rounds
      - file: chapters/guide_stopping
      - file: chapters/guide_bias_test
      - file: chapters/guide_metrics
      - file: chapters/guide_which_method
      - file: chapters/guide_pytorch
      - file: chapters/guide_own_parts
      - file: chapters/troubleshooting
  - caption: "The reference"
    chapters:
      - file: chapters/notation
      - file: chapters/glossary
      - file: chapters/api
      - file: chapters/how_estimators_work
      - file: chapters/how_find_positives_works
      - file: chapters/bibliography
      - file: chapters/benchmarks
      - file: chapters/guide_benchmarks
      - file: chapters/contributing
  - caption: "The reference: appendices"
    numbered: 1
    chapters:
      - file: chapters/appendix_ldce
      - file: chapters/appendix_km2
      - file: chapters/appendix_boosted_lbe
