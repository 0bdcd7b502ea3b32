# Real LiDAR on a CPU: mink-openset train street --data path/to/semantickitti
data:
  card: street
  sensor: spinning
  voxel_size: 0.2
  features: [occupancy, offset, height, shape, intensity]
  augment: {tilt: 2, scale: 0.1, intensity: 0.1}
train:
  steps: 4800
  crop_points: 30000
