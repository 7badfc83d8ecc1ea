rules:
  # It asks for `uses: $/`, which actionlint 1.7.12 rejects.
  self-repository:
    ignore: [eval.yml, release.yml]
