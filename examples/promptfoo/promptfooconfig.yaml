# From this folder, with no key or network:
#
#   inspect eval inspect_bisect/promptfoo -T config=promptfooconfig.yaml
#   inspect-bisect run old.txt new.txt --task promptfooconfig.yaml
#
# `echo` replies with the prompt itself, so a test passes if the prompt holds the fact that its question needs.
description: Help desk facts
providers: [echo]
prompts: [file://new.txt]
defaultTest:
  assert:
    - {type: word-count, value: {max: 120}, metric: brevity}
tests: file://tests.csv
