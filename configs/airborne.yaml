# Aerial laser scans on a CPU: mink-openset train airborne --data path/to/airborne
data:
  card: airborne
  voxel_size: 0.4
  features: [occupancy, offset, height, shape, intensity, returns]
  augment: {scale: 0.1, thin: 0.5, intensity: 0.2}
train:
  steps: 3000
