# PointCaM's ablation of the levels that UPE fuses, and how.
recipe: demo
set: {openset.method: pointcam}
variants:
  finest: {set: {openset.upe.fused: [0]}}
  two finest: {set: {openset.upe.fused: [0, 1]}}
  two coarsest: {set: {openset.upe.fused: [2, 3]}}
  all:
  all without Ψ: {set: {openset.upe.psi: false}}
  the encoder's: {set: {openset.upe.levels: encoder}}
