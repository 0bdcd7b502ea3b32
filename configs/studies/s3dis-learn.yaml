# Yang, Hayat et al.'s table for S3DIS. For the overlapped setting, add --set disjoint=false.
recipe: s3dis-10-3
seeds: [0]
set: {data.unknown: [], data.keep_unknown: true, openset.method: background}
disjoint: true
protocols:
  S0, 5 new: [[chair, sofa, bookcase, board, clutter]]
  S0, 3 new: [[bookcase, board, clutter]]
  S0, 1 new: [[clutter]]
  S1, 5 new: [[floor, sofa, table, wall, window]]
  S1, 3 new: [[table, wall, window]]
  S1, 1 new: [[window]]
variants:
  BT: {bound: base}
  FT: {set: {learn.method: ft}}
  F&A: {set: {learn.method: fa}}
  EWC: {set: {learn.method: ewc}}
  LwF: {set: {learn.method: lwf}}
  GFT + UPG: {set: {learn.method: gft+upg}}
  Trust:
  JT: {bound: joint}
