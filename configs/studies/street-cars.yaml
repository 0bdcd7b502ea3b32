# The street task with cars held out too.
recipe: street
set:
  data.unknown: [car, other-vehicle, truck, person, bicycle, motorcycle, bicyclist, motorcyclist]
variants:
  closed set:
    set: {openset.method: none}
    scores: [msp, maxlogit, energy, entropy, odin, gradnorm, react, mahalanobis]
  PointCaM: {set: {openset.method: pointcam}}
  RayCaM: {set: {openset.method: raycam}}
