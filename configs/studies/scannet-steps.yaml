# ScanNet's last five classes, one at a time, overlapped.
recipe: scannet
seeds: [0]
set: {data.unknown: [], data.keep_unknown: true, openset.method: background}
protocols:
  S0, 15-1: [shower curtain, refrigerator, picture, cabinet, otherfurniture]
  S1, 15-1: [sofa, table, toilet, wall, window]
variants:
  BT: {bound: base}
  FT: {set: {learn.method: ft}}
  F&A: {set: {learn.method: fa}}
  EWC: {set: {learn.method: ewc}}
  LwF: {set: {learn.method: lwf}}
  GFT + UPG: {set: {learn.method: gft+upg}}
  Trust:
  JT: {bound: joint}
