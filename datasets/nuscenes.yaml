# nuScenes-lidarseg (Fong et al., RA-L 2022): the 32 raw ids, in the order of the challenge's classes.
layout: nuscenes
known:
  barrier: 9
  bicycle: 14
  bus: [16, 15]
  car: 17
  construction vehicle: 18
  motorcycle: 21
  pedestrian: [2, 3, 4, 6]
  traffic cone: 12
  trailer: 22
  truck: 23
  driveable surface: 24
  other flat: 25
  sidewalk: 26
  terrain: 27
  manmade: 28
  vegetation: 30
ignored:
  noise: 0
  ego vehicle: 31
  rare classes: [1, 5, 7, 8, 10, 11, 13, 19, 20, 29]
splits: {train: train, val: val, test: test}
