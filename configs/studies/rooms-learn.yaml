# The rooms' furniture, learned later. Nothing to download: mink-openset compare rooms-learn
recipe: demo
protocols:
  5 at once: [[table, chair, bookcase, cabinet, plant]]
variants:
  BT: {bound: base}
  FT: {set: {learn.method: ft}}
  F&A: {set: {learn.method: fa}}
  EWC: {set: {learn.method: ewc}}
  LwF: {set: {learn.method: lwf}}
  GFT + UPG: {set: {learn.method: gft+upg}}
  Trust:
  JT: {bound: joint}
