# Aerial laser scans on a CPU: mink-openset train airborne --data path/to/airborne
data:
  card: airborne
  sensor: aerial
  voxel_size: 0.2
  features: [occupancy, offset, height, shape, clearance, intensity, returns]
  augment: {relief: 4, scale: 0.03, thin: 0.4, intensity: 0.4}
train:
  steps: 3600
  batch_size: 8
  crop_points: 10000
  balance_crops: 1
  balance_loss: 0.8
openset:
  ups: {beta_max: 0.1, cuts: 1, rotation: 0.03, translation: 0.5}
