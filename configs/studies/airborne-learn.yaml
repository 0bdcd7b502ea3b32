# Buildings, learned later.
recipe: airborne
protocols:
  building: building
variants:
  BT: {bound: base}
  Trust:
  JT: {bound: joint}
