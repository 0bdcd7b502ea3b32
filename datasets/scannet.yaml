# ScanNet v2 (Dai et al., CVPR 2017), with NYU40's ids.
layout: scannet
known:
  wall: 1
  floor: 2
  cabinet: 3
  bed: 4
  chair: 5
  sofa: 6
  table: 7
  door: 8
  window: 9
  bookshelf: 10
  picture: 11
  counter: 12
  desk: 14
  curtain: 16
  refrigerator: 24
  shower curtain: 28
  toilet: 33
  sink: 34
  bathtub: 36
  otherfurniture: 39
ignored:
  unannotated: 0
  other classes: [13, 15, 17, 18, 19, 20, 21, 22, 23, 25, 26, 27, 29, 30, 31, 32, 35, 37, 38, 40]
splits: {train: train, val: val, test: test}
