# Real LiDAR on a CPU: mink-openset train street --data path/to/semantickitti
data:
  card: street
  voxel_size: 0.2
  features: [occupancy, offset, height, shape, intensity]
train:
  steps: 2400
  crop_points: 30000
openset:
  # Patches the size of an object, which stay near the scan and nearly upright: docs/results.md.
  ups: {beta_max: 0.03, cuts: 3, rotation: 0.3, translation: 0.25}
