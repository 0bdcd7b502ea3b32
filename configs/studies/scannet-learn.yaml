# Yang, Hayat et al.'s table for ScanNet. For the overlapped setting, add --set disjoint=false.
recipe: scannet
seeds: [0]
set: {data.unknown: [], data.keep_unknown: true, openset.method: background}
disjoint: true
protocols:
  S0, 5 new: [[shower curtain, refrigerator, picture, cabinet, otherfurniture]]
  S0, 3 new: [[picture, cabinet, otherfurniture]]
  S0, 1 new: [[otherfurniture]]
  S1, 5 new: [[sofa, table, toilet, wall, window]]
  S1, 3 new: [[toilet, wall, window]]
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
