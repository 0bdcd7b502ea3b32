# SemanticKITTI with other-vehicle held out, for a GPU. See docs/benchmarks.md.
data:
  card: semantickitti
  unknown: [other-vehicle]
  sensor: spinning
  voxel_size: 0.05
  features: [occupancy, offset, height, shape, intensity]
  augment: {scale: 0.1, jitter: 0.005}
model: {backbone: minkunet34c}
train:
  steps: 120000  # 50 passes over 19,130 scans
  batch_size: 8
  crop_points: 130000  # a whole scan
  max_voxels: 1000000
  learning_rate: 0.002
  weight_decay: 0.005
  balance_crops: 0
  checkpoint_every: 1000
  look_every: 2500
