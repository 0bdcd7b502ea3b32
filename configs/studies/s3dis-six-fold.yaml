# S3DIS with each area left out in turn. For Manual-12-1, add --set 'data.unknown=[sofa]'.
recipe: s3dis-10-3
seeds: [0]
folds:
  Area 1: {data.splits: {val: Area_1, train: "Area_[23456]"}}
  Area 2: {data.splits: {val: Area_2, train: "Area_[13456]"}}
  Area 3: {data.splits: {val: Area_3, train: "Area_[12456]"}}
  Area 4: {data.splits: {val: Area_4, train: "Area_[12356]"}}
  Area 5: {data.splits: {val: Area_5, train: "Area_[12346]"}}
  Area 6: {data.splits: {val: Area_6, train: "Area_[12345]"}}
variants:
  closed set: {set: {openset.method: none}, scores: [msp, maxlogit]}
  PointCaM: {set: {openset.method: pointcam}}
  RayCaM: {set: {openset.method: raycam}}
