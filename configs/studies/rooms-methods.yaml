# Generated rooms, with nothing to download: mink-openset compare rooms-methods
recipe: demo
variants:
  closed set:
    set: {openset.method: none}
    scores: [msp, maxlogit, energy, entropy, odin, gradnorm, react, mahalanobis]
  PointCaM: {set: {openset.method: pointcam}}
  RayCaM: {set: {openset.method: raycam}}
