# The rooms' furniture, learned a class at a time.
recipe: demo
protocols:
  8-1: [table, chair, bookcase, cabinet, plant]
variants:
  BT: {bound: base}
  GFT + UPG: {set: {learn.method: gft+upg}}
  Trust:
  JT: {bound: joint}
