# PointCaM's ablation of the largest share of the points that UPS cuts out.
recipe: demo
set: {openset.method: pointcam, openset.ups.cuts: 1}
variants:
  β 0.04: {set: {openset.ups.beta_max: 0.04}}
  β 0.1: {set: {openset.ups.beta_max: 0.1}}
  β 0.2: {set: {openset.ups.beta_max: 0.2}}
  β 0.4: {set: {openset.ups.beta_max: 0.4}}
  β 0.6: {set: {openset.ups.beta_max: 0.6}}
  β 0.7: {set: {openset.ups.beta_max: 0.7}}
