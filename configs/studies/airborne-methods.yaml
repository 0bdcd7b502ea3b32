# mink-openset compare airborne-methods --data path/to/airborne
recipe: airborne
variants:
  closed set:
    set: {openset.method: none}
    scores: [msp, maxlogit, energy, entropy, odin, gradnorm, react, mahalanobis]
  PointCaM: {set: {openset.method: pointcam}}
  RayCaM: {set: {openset.method: raycam}}
