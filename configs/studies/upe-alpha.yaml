# PointCaM's ablation of the weight of UPE's loss.
recipe: demo
set: {openset.method: pointcam}
variants:
  α 0.2: {set: {openset.upe.alpha: 0.2}}
  α 1: {set: {openset.upe.alpha: 1}}
  α 5: {set: {openset.upe.alpha: 5}}
  α 10: {set: {openset.upe.alpha: 10}}
  α 15: {set: {openset.upe.alpha: 15}}
