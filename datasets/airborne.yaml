# Aerial tiles of IGN's LiDAR HD (Licence Ouverte 2.0), with the producer's ASPRS classes.
label_field: classification
known:
  ground: 2
  low vegetation: [3, 4]
  tree: 5
  building: 6
unknown:
  water: 9
  bridge: 17
  lasting structure: 64
ignored:
  unclassified: [0, 1]
  noise: [7, 18, 65]
  virtual: 66
  miscellaneous: 67
splits:
  train: train/*.laz
  val: val/*.laz
