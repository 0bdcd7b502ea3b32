# Nine places of SemanticKITTI (Behley et al., ICCV 2019), with every road user but cars held out.
layout: semantickitti
known:
  car: [10, 252]
  road: [40, 60]
  parking: 44
  sidewalk: 48
  building: 50
  fence: 51
  vegetation: 70
  trunk: 71
  terrain: 72
  pole: 80
  traffic-sign: 81
unknown:
  other-vehicle: [20, 13, 16, 256, 257, 259]
  truck: [18, 258]
  person: [30, 254]
  bicycle: 11
  motorcycle: 15
  bicyclist: [31, 253]
  motorcyclist: [32, 255]
ignored:
  unlabeled: 0
  outlier: 1
  other-ground: 49
  other-structure: 52
  other-object: 99
splits:
  train: ["00", "01", "02", "03", "06", "10"]
  val: ["04", "07", "08"]
