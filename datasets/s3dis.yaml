# S3DIS (Armeni et al., CVPR 2016). Stairs are clutter.
layout: s3dis
known:
  ceiling: 0
  floor: 1
  wall: 2
  beam: 3
  column: 4
  window: 5
  door: 6
  table: 7
  chair: 8
  sofa: 9
  bookcase: 10
  board: 11
  clutter: 12
splits:
  train: [Area_1, Area_2, Area_3, Area_4, Area_6]
  val: Area_5
