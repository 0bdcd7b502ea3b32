# Every backbone as a classifier.
recipe: shapes
seeds: [0]
variants:
  MinkUNet: {set: {model.backbone: minkunet_small}}
  PointNet: {set: {model.backbone: pointnet}}
  PointNet2: {set: {model.backbone: pointnet2}}
  DGCNN:
  PointTransformer: {set: {model.backbone: pointtransformer}}
  AdaptConv: {set: {model.backbone: adaptconv}}
  PointConv: {set: {model.backbone: pointconv}}
