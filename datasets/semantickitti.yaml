# SemanticKITTI (Behley et al., ICCV 2019), single scans.
layout: semantickitti
known:
  car: [10, 252]
  bicycle: 11
  motorcycle: 15
  truck: [18, 258]
  other-vehicle: [20, 13, 16, 256, 257, 259]
  person: [30, 254]
  bicyclist: [31, 253]
  motorcyclist: [32, 255]
  road: [40, 60]
  parking: 44
  sidewalk: 48
  other-ground: 49
  building: 50
  fence: 51
  vegetation: 70
  trunk: 71
  terrain: 72
  pole: 80
  traffic-sign: 81
ignored:
  unlabeled: 0
  outlier: 1
  other-structure: 52
  other-object: 99
splits:
  train: ["00", "01", "02", "03", "04", "05", "06", "07", "09", "10"]
  val: "08"
  test: ["11", "12", "13", "14", "15", "16", "17", "18", "19", "20", "21"]
