# Every table and figure of Wu and Hooi (2022). A fit that several of these need is trained once.
include: [psa, separation, early, transfer, source-cues]
