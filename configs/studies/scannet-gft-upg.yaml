# The ablations of GFT and UPG, on ScanNet.
recipe: scannet
seeds: [0]
set:
  data: {unknown: [], keep_unknown: true}
  openset.method: background
  learn.method: gft+upg
disjoint: true
protocols:
  S0, 5 new: [[shower curtain, refrigerator, picture, cabinet, otherfurniture]]
variants:
  neither: {set: {learn.method: ft}}
  GFT: {set: {learn.method: gft}}
  UPG: {set: {learn.method: upg}}
  GFT + UPG:
  random anchors: {set: {learn.anchors: random}}
  K 6: {set: {learn.neighbours: 6}}
  K 24: {set: {learn.neighbours: 24}}
  τ 0.02: {set: {learn.tau: 0.02}}
  τ 0.7: {set: {learn.tau: 0.7}}
