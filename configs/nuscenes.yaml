# nuScenes-lidarseg with four classes held out, for a GPU. See docs/benchmarks.md.
data:
  card: nuscenes
  unknown: [barrier, construction vehicle, traffic cone, trailer]
  sensor: spinning
  voxel_size: 0.05
  features: [occupancy, offset, height, shape, intensity]
  augment: {scale: 0.1, jitter: 0.005}
model: {backbone: minkunet34c}
train:
  steps: 117000  # 50 passes over 28,130 scans
  batch_size: 12
  crop_points: 40000  # a whole scan
  learning_rate: 0.002
  weight_decay: 0.005
  balance_crops: 0
  checkpoint_every: 1000
  look_every: 2500
