# Real LiDAR on a CPU: mink-openset train street --data path/to/semantickitti
data:
  card: street
  voxel_size: 0.2
  features: [occupancy, offset, height, shape, intensity]
train:
  steps: 2400
  crop_points: 30000
