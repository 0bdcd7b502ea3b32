# S3DIS's last five classes, one at a time, overlapped.
recipe: s3dis-10-3
seeds: [0]
set: {data.unknown: [], data.keep_unknown: true, openset.method: background}
protocols:
  S0, 8-1: [chair, sofa, bookcase, board, clutter]
  S1, 8-1: [floor, sofa, table, wall, window]
variants:
  BT: {bound: base}
  FT: {set: {learn.method: ft}}
  F&A: {set: {learn.method: fa}}
  EWC: {set: {learn.method: ewc}}
  LwF: {set: {learn.method: lwf}}
  GFT + UPG: {set: {learn.method: gft+upg}}
  Trust:
  JT: {bound: joint}
