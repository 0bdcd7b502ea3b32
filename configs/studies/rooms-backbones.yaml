# Every point backbone on the generated rooms, in blocks that suit their few points and a CPU.
recipe: demo
seeds: [0]
set:
  data: {block: 1.5, points: 1024}
  train: {steps: 800, learning_rate: 0.004}
  openset.ups: {beta_max: 0.3, cuts: 1}
cases:
  PointNet: {model.backbone: pointnet}
  PointNet2: {model.backbone: pointnet2}
  DGCNN: {model.backbone: dgcnn}
  PointTransformer: {model.backbone: pointtransformer}
  AdaptConv: {model.backbone: adaptconv}
  PointConv: {model.backbone: pointconv}
variants:
  closed set: {set: {openset.method: none}, scores: msp}
  PointCaM: {set: {openset.method: pointcam}}
