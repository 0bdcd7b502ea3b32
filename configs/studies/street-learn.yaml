# Three classes of the street, learned later.
recipe: street
protocols:
  3 at once: [[trunk, pole, traffic-sign]]
variants:
  BT: {bound: base}
  FT: {set: {learn.method: ft}}
  F&A: {set: {learn.method: fa}}
  EWC: {set: {learn.method: ewc}}
  LwF: {set: {learn.method: lwf}}
  GFT + UPG: {set: {learn.method: gft+upg}}
  Trust:
  JT: {bound: joint}
