# Real LiDAR on a CPU: mink-openset train street --data path/to/semantickitti
data:
  card: street
  voxel_size: 0.15
  features: [occupancy, offset, height, intensity]
train:
  steps: 1500
openset:
  ups: {beta_max: 0.1}
