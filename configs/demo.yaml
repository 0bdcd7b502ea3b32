# Generated rooms, in minutes on a laptop and with nothing to download: mink-openset train demo
data:
  card: rooms
  voxel_size: 0.07
  features: [occupancy, offset, height, shape, color]
train:
  steps: 800
  crop_points: 10000
openset:
  ups: {beta_max: 0.1}
