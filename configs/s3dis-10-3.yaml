# S3DIS's Area 5 with tables, chairs and sofas held out, for a GPU. See docs/benchmarks.md.
data:
  card: s3dis
  unknown: [table, chair, sofa]
  voxel_size: 0.05
  spacing: 0.025
  features: [occupancy, offset, height, color]
  augment: {tilt: 3, scale: 0.1, thin: 0.2, elastic: 1, jitter: 0.005, color_jitter: 0.05}
model: {backbone: minkunet34c}
train:
  steps: 51000  # 3,000 passes over 204 rooms
  batch_size: 12
  crop_points: 300000
  max_voxels: 1200000
  learning_rate: 0.002
  balance_crops: 0
  checkpoint_every: 1000
  look_every: 2500
tiles: {points: 10000000}  # a whole room
