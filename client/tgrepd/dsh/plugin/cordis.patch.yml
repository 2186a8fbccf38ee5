- insert:
    - id: tgrepd
      name: dsh-tgrepd
