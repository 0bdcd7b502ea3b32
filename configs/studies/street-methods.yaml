# Every method on real LiDAR: mink-openset compare street-methods --data path/to/semantickitti
recipe: street
variants:
  closed set:
    set: {openset.method: none}
    scores: [msp, maxlogit, energy, entropy, odin, gradnorm, react, mahalanobis]
  MC-Dropout: {set: {openset.method: mcdropout}}
  MLUC: {set: {openset.method: mluc}}
  REAL: {set: {openset.method: real}}
  PointCaM: {set: {openset.method: pointcam}}
  RayCaM: {set: {openset.method: raycam}}
