# These apply to every case.
no_heading: true

endpoint=summarize:
  paragraphs: 1
  length_ratio: 0.7

endpoint=key_points:
  line_prefix: "- "
  line_length: 60

endpoint=rewrite:
  length_ratio: {min: 0.6, max: 1.4}
  keep_terms_from: terms
