# Generated rooms, in minutes on a laptop and with nothing to download: mink-openset train demo
data:
  card: rooms
  voxel_size: 0.08
  features: [occupancy, offset, height, shape, color]
train:
  steps: 2200
  crop_points: 12000
  learning_rate: 0.01
openset:
  ups: {beta_max: 0.04, rotation: 0, translation: 1}
