# ScanNet v2 with four classes held out, for a GPU. See docs/benchmarks.md.
data:
  card: scannet
  unknown: [chair, door, refrigerator, toilet]
  voxel_size: 0.02
  features: [occupancy, offset, height, shape, color]
  augment: {tilt: 3, scale: 0.1, thin: 0.2, elastic: 1, jitter: 0.005, color_jitter: 0.05}
model: {backbone: minkunet34c}
train:
  steps: 60000  # 600 passes over 1,201 scenes
  batch_size: 12
  crop_points: 200000
  max_voxels: 1800000
  learning_rate: 0.002
  balance_crops: 0
  checkpoint_every: 1000
  look_every: 2500
